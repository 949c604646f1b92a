// Queued runs. A stream is a queue already, but three things make the host wait before it can launch: compiling, a
// checkpoint, and the driver's own limit on launches. Here a run waits for those without blocking the event loop.

import type { DeviceBuffer, KernelReport, QueuedRun } from '@haft/compiler';
import { type Status, StatusError } from '@haft/core';
import { OK } from '@haft/core/internal';
import { toStatusError } from './addon.js';
import type { Heap, Storage } from './heap.js';
import type { LoadedPlan } from './loaded-plan.js';

/** The driver blocks a thread that is about a thousand launches ahead of the GPU. */
const MAX_COMMANDS_IN_FLIGHT = 512;

/** Something to wait for. Each way of waiting just ends on a failure, which the next call to the addon meets again. */
interface Wait {
  isOver(): boolean;
  block(): void;
  whenOver(): Promise<void>;
}

/** It comes with one hold on the plan and on each storage. */
interface Work {
  readonly loaded: LoadedPlan;
  readonly storages: readonly Storage[];
  readonly after: readonly QueuedRun[];
  readonly report: KernelReport | undefined;
}

function ignore(): void {}

function waitForMark(heap: Heap, mark: number): Wait {
  let reached: Promise<void> | undefined;
  return {
    isOver: () => heap.hasReached(mark),
    block: () => heap.stream.waitForMark(mark),
    whenOver() {
      reached ??= heap.stream.whenMarkReached(mark).catch(ignore);
      return reached;
    },
  };
}

/** A caller that blocks does not wait for the background: launching compiles whatever is still missing. */
function waitForWork(work: Promise<void>): Wait {
  let isOver = false;
  function finish(): void {
    isOver = true;
  }
  const ended = work.then(finish, finish);
  return { isOver: () => isOver, block: finish, whenOver: () => ended };
}

class Run implements QueuedRun {
  /** Known once all its commands are launched, or none will be. */
  outcome: Status | undefined;
  status: Status | undefined;
  /** What holds up its launch, or after that, its end. */
  obstacle: Wait | undefined;
  readonly commandCount: number;
  /** Dropped once it is launched, so that a run does not keep the chain of those before it alive. */
  #launching: { readonly work: Work; readonly steps: Generator<Wait, void> } | undefined;
  #ended: Promise<void> | undefined;
  #announceEnd: () => void = ignore;

  constructor(
    private readonly queue: Queue,
    work: Work,
    readonly outputs: DeviceBuffer[],
  ) {
    this.commandCount = work.loaded.plan.commands.length;
    this.#launching = { work, steps: this.#launch(work) };
  }

  poll(): Status | undefined {
    if (this.status === undefined) this.queue.advance();
    return this.status;
  }

  wait(): Status {
    this.queue.blockUntil(() => this.status !== undefined);
    return this.status as Status;
  }

  ended(): Promise<void> {
    this.#ended ??= new Promise((resolve) => {
      this.#announceEnd = resolve;
      if (this.status !== undefined) resolve();
    });
    return this.#ended;
  }

  /** What has been launched cannot be called back. */
  cancel(): void {
    if (this.outcome === undefined) this.end(new StatusError('CANCELLED', 'the run was cancelled.'));
  }

  /** Launches as much as it can without waiting, and says whether that was all. */
  proceed(): boolean {
    try {
      while (this.#launching !== undefined && (this.obstacle?.isOver() ?? true)) {
        const step = this.#launching.steps.next();
        if (step.done) this.#stopLaunching(OK);
        else this.obstacle = step.value;
      }
    } catch (error) {
      this.#stopLaunching(toStatusError(error));
    }
    return this.outcome !== undefined;
  }

  end(status: Status): void {
    this.#stopLaunching(status);
    this.status ??= status;
    this.#announceEnd();
  }

  #stopLaunching(outcome: Status): void {
    if (this.#launching === undefined) return;
    const { work, steps } = this.#launching;
    this.#launching = undefined;
    this.outcome = outcome;
    steps.return();
    for (const storage of work.storages) storage.drop();
    work.loaded.free();
  }

  *#launch({ loaded, storages, after, report }: Work): Generator<Wait, void> {
    const { heap, kernels } = loaded.machine;
    for (const earlier of after) {
      const outcome = earlier instanceof Run ? earlier.outcome : earlier.wait();
      if (outcome instanceof StatusError) throw outcome;
    }
    const uncompiled = loaded.uncompiled();
    if (uncompiled.length > 0) yield waitForWork(kernels.compileInBackground(uncompiled));
    const { arenaByteLength, checkpoint } = loaded.plan;
    const arena = heap.pool.allocate(arenaByteLength);
    try {
      loaded.launch('before', storages, arena, report);
      if (checkpoint !== undefined) yield waitForMark(heap, heap.addMark());
      loaded.passCheckpoint(arena);
      loaded.launch('after', storages, arena, report);
      this.obstacle = waitForMark(heap, heap.addMark());
    } finally {
      heap.pool.free(arena, arenaByteLength);
    }
  }
}

export class Queue {
  readonly #unlaunched: Run[] = [];
  readonly #inFlight: Run[] = [];
  #commandsInFlight = 0;
  /** Those waits that will advance the queue when they are over. */
  readonly #watched = new WeakSet<Wait>();

  add(work: Work, outputs: DeviceBuffer[]): QueuedRun {
    const run = new Run(this, work, outputs);
    this.#unlaunched.push(run);
    this.advance();
    return run;
  }

  /** Blocks until all earlier runs are on the stream, so that what is launched next follows them. */
  launchAll(): void {
    if (this.#unlaunched.length > 0) this.blockUntil(() => this.#unlaunched.length === 0);
  }

  /** Does all that can be done without waiting, and sees to it that the rest follows. */
  advance(): void {
    this.#step();
    for (const run of [this.#inFlight.at(0), this.#unlaunched.at(0)]) {
      const wait = run?.obstacle;
      if (wait === undefined || this.#watched.has(wait)) continue;
      this.#watched.add(wait);
      void wait.whenOver().then(() => this.advance());
    }
  }

  blockUntil(isDone: () => boolean): void {
    for (this.#step(); !isDone(); this.#step()) {
      const run = this.#inFlight.at(0) ?? this.#unlaunched[0];
      try {
        run.obstacle?.block();
      } catch (error) {
        run.end(toStatusError(error));
      }
    }
    this.advance();
  }

  #step(): void {
    this.#retire();
    while (this.#commandsInFlight < MAX_COMMANDS_IN_FLIGHT && this.#unlaunched.at(0)?.proceed()) {
      const run = this.#unlaunched.shift() as Run;
      this.#inFlight.push(run);
      this.#commandsInFlight += run.commandCount;
      if (run.outcome !== OK) this.#retire();
    }
  }

  #retire(): void {
    for (let run = this.#inFlight.at(0); run !== undefined; run = this.#inFlight.at(0)) {
      try {
        if (run.status === undefined && run.outcome === OK && !run.obstacle?.isOver()) return;
        run.end(run.outcome as Status);
      } catch (error) {
        run.end(toStatusError(error));
      }
      this.#inFlight.shift();
      this.#commandsInFlight -= run.commandCount;
    }
  }
}
