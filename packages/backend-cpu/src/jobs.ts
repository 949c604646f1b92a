// Queued runs, and how the event loop learns that they have ended.

import type { DeviceBuffer, QueuedRun } from '@haft/compiler';
import type { Status, StatusError } from '@haft/core';
import { invalidArgument, OK } from '@haft/core/internal';
import { type Addon, type NativeError, toStatusError } from './addon.js';

type Explain = (error: NativeError) => StatusError;

/** Receives a run's times, if it succeeds. */
export interface Stopwatch {
  readonly kernelNanos: Float64Array;
  /** @param start When the first kernel began, by `performance.now()`. */
  stop(start: number): void;
}

class Job implements QueuedRun {
  /** Set once the end has been collected. After that the id is no longer this job's. */
  status: Status | undefined;
  #ended: Promise<void> | undefined;
  #announceEnd: (() => void) | undefined;

  constructor(
    private readonly jobs: Jobs,
    readonly id: number,
    readonly outputs: DeviceBuffer[],
    private readonly explain: Explain,
    private readonly stopwatch?: Stopwatch,
  ) {}

  poll(): Status | undefined {
    return this.status === undefined && this.jobs.addon.hasEnded(this.id) ? this.wait() : this.status;
  }

  wait(): Status {
    if (this.status !== undefined) return this.status;
    try {
      this.#finish();
      this.status = OK;
    } catch (error) {
      this.status = this.explain(error as NativeError);
    }
    this.jobs.forget(this);
    this.#announceEnd?.();
    return this.status;
  }

  ended(): Promise<void> {
    this.#ended ??= new Promise((resolve) => {
      if (this.status === undefined) this.#announceEnd = resolve;
      else resolve();
    });
    return this.#ended;
  }

  cancel(): void {
    if (this.status !== undefined) return;
    this.jobs.addon.cancel(this.id);
    this.poll();
  }

  #finish(): void {
    const { stopwatch } = this;
    if (stopwatch === undefined) {
      this.jobs.addon.finish(this.id);
    } else {
      const age = this.jobs.addon.finish(this.id, stopwatch.kernelNanos);
      stopwatch.stop(performance.now() - age);
    }
  }
}

/** The jobs of one Node environment. The event loop stays alive while there are any. */
export class Jobs {
  /** Oldest first. */
  readonly #unfinished = new Set<Job>();
  #isListening = false;

  constructor(readonly addon: Addon) {}

  /** Queues a command, and returns the id to `track`. */
  submit(command: Int32Array, after: readonly QueuedRun[], isTimed: boolean): number {
    this.#listen();
    const earlier: number[] = [];
    for (const run of after) {
      if (!(run instanceof Job)) throw invalidArgument('the CPU device was given a run of another device.');
      if (run.status === undefined) earlier.push(run.id);
      else if (run.status.code !== 'OK') throw run.status;
    }
    try {
      return this.addon.enqueue(command, Int32Array.from(earlier), isTimed);
    } catch (error) {
      throw toStatusError(error);
    }
  }

  track(id: number, outputs: DeviceBuffer[], explain: Explain, stopwatch?: Stopwatch): QueuedRun {
    const job = new Job(this, id, outputs, explain, stopwatch);
    if (this.#unfinished.add(job).size === 1) this.addon.keepAlive(true);
    return job;
  }

  forget(job: Job): void {
    this.#unfinished.delete(job);
    if (this.#unfinished.size === 0) this.addon.keepAlive(false);
  }

  #listen(): void {
    if (this.#isListening) return;
    this.#isListening = true;
    this.addon.listen(() => this.#collectEnded());
    // `process.exit` skips the addon's own clean-up.
    process.on('exit', () => this.addon.stopJobs());
  }

  #collectEnded(): void {
    for (const job of this.#unfinished) {
      if (job.poll() === undefined) return;
    }
  }
}
