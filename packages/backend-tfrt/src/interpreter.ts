// Serves what the executor asks for during one task, without ever blocking: it says what to wait for instead.

import type { EagerTensorHandle } from '@haft/backend-eager';
import type { QueuedRun } from '@haft/compiler';
import { Barrier, Launch } from '@haft/compiler/internal';
import type { HostTensor, StatusError } from '@haft/core';
import { unrefAll } from '@haft/core/internal';
import type { Steps } from '@haft/ops/internal';
import type { Task } from './task.js';

/** The task could go on, but this is a good place to stop if its time is up. */
export const CHECKPOINT = Symbol('checkpoint');
/** The task is about to hold up the thread, which an op that is being dispatched must not do. */
export const SLOW_WORK = Symbol('slow work');

/** Why a task has stopped: for one of the above, for a run to end, or for a task to be issued. It may be resumed early. */
export type Hindrance = typeof CHECKPOINT | typeof SLOW_WORK | QueuedRun | Task;
export type Progress<Result> = Generator<Hindrance, Result, void>;

/** What an interpreter needs to know of the work around its task. */
export interface Surroundings {
  /** The runs that are still computing inputs of the task, by those inputs. */
  readonly pendingInputs: ReadonlyMap<object, QueuedRun>;
  /** The newest unfinished run of the task's queue. */
  latestRun(): QueuedRun | undefined;
  mayBlock(): boolean;
  /** Throws if the task has been cancelled, or one of its inputs has failed. */
  checkAlive(): void;
}

export class Interpreter {
  /** The run that is being waited for, or the last one if it was left to end by itself. */
  launched: { readonly run: QueuedRun; readonly explain: Launch['explain'] } | undefined;

  constructor(private readonly around: Surroundings) {}

  *interpret(steps: Steps<EagerTensorHandle[]>): Progress<EagerTensorHandle[]> {
    let state = steps.next();
    while (!state.done) {
      let value: HostTensor | undefined;
      try {
        yield CHECKPOINT;
        this.around.checkAlive();
        const request = state.value;
        if (request instanceof Launch) yield* this.#launch(request);
        else if (request instanceof Barrier) yield* this.#waitFor(request.handles);
        else value = (request as EagerTensorHandle | undefined)?.hostValue();
      } catch (error) {
        state = steps.throw(error);
        continue;
      }
      state = steps.next(value as HostTensor);
    }
    return yield* this.#conclude(state.value);
  }

  /** Results that no run is computing may be inputs, which were passed through. */
  *#conclude(results: EagerTensorHandle[]): Progress<EagerTensorHandle[]> {
    try {
      if (this.launched === undefined && this.around.pendingInputs.size > 0) yield* this.#waitFor(undefined);
      return results;
    } catch (error) {
      unrefAll(results);
      throw error;
    }
  }

  *#waitFor(handles: readonly object[] | undefined): Progress<void> {
    const { pendingInputs } = this.around;
    const runs = handles?.map((handle) => pendingInputs.get(handle)) ?? this.#earlierRuns();
    for (const run of runs) {
      while (run !== undefined && run.poll() === undefined) {
        yield run;
        this.around.checkAlive();
      }
    }
    this.around.checkAlive();
  }

  #earlierRuns(): (QueuedRun | undefined)[] {
    return [...this.around.pendingInputs.values(), this.around.latestRun()];
  }

  *#launch(launch: Launch): Progress<void> {
    const { executable } = launch;
    const isNext = this.#earlierRuns().every((run) => run === undefined || run.poll() !== undefined);
    if (executable.enqueue === undefined || (executable.isBrief && isNext)) return yield* this.#runHere(launch);

    const run = this.#enqueue(launch);
    launch.outputs = run.outputs;
    this.launched = { run, explain: launch.explain };
    if (launch.isLast) return;
    // Even if the task is cancelled meanwhile: a run that succeeds may have updated variables in place.
    while (run.poll() === undefined) yield run;
    this.launched = undefined;
    const status = run.wait();
    if (status.code === 'OK') return;
    for (const buffer of run.outputs) buffer.release();
    throw launch.explain(status);
  }

  *#runHere(launch: Launch): Progress<void> {
    yield* this.#waitFor(undefined);
    while (!launch.executable.isBrief && !this.around.mayBlock()) {
      yield SLOW_WORK;
      this.around.checkAlive();
    }
    launch.runNow();
  }

  #enqueue({ executable, inputs, explain }: Launch): QueuedRun {
    try {
      return executable.enqueue?.(inputs, [...new Set(this.around.pendingInputs.values())]) as QueuedRun;
    } catch (error) {
      throw explain(error as StatusError);
    }
  }
}
