// Issues an async context's tasks in order, as far ahead of the device as their need for values allows.
//
// It moves on whenever an op is dispatched, whenever the event loop turns, and whenever something blocks on a result.

import type { QueuedRun } from '@haft/compiler';
import type { StatusError } from '@haft/core';
import { isTurnOverdue, nextTurn, startSlice } from '@haft/core/internal';
import { CHECKPOINT, type Hindrance, SLOW_WORK } from './interpreter.js';
import { Task } from './task.js';

/** A queue that has reached either limit is full. */
export interface QueueLimits {
  /** The ops and function calls that have not ended. The default is 1,024. */
  readonly maxLength?: number;
  /** The bytes of their inputs and outputs. The default is 256 MiB. */
  readonly maxBytes?: number;
}

/** Enough to issue a plain op, even if the thread loses its core for the whole slice. */
const LEAST_STEPS_PER_POLL = 12;

/** Tasks in their order, and the bytes that they take. */
class Backlog {
  readonly tasks = new Set<Task>();
  bytes = 0;

  get oldest(): Task | undefined {
    return this.tasks.values().next().value;
  }

  add(task: Task): void {
    this.tasks.add(task);
    this.bytes += task.bytes;
  }

  remove(task: Task): void {
    if (this.tasks.delete(task)) this.bytes -= task.bytes;
  }
}

/** The backlogs of tasks that are still to be issued, of all this thread's queues that have some. */
const busy = new Set<Backlog>();

/** The tasks of every async context that have not reached their device. */
export function waitingTasks(): Task[] {
  return [...busy].flatMap(({ tasks }) => [...tasks]);
}

export class Queue {
  /** The first failure since it was cleared. */
  error: StatusError | undefined;
  /** False while an op is being dispatched. */
  mayBlock = false;
  readonly #limits: Required<QueueLimits>;
  readonly #waiting = new Backlog();
  readonly #running = new Backlog();
  #newestRunning: Task | undefined;
  #isAdvancing = false;
  /** What the event loop will wake the queue for. */
  #alarm: Hindrance | undefined;

  constructor({ maxLength = 1024, maxBytes = 256 * 2 ** 20 }: QueueLimits) {
    this.#limits = { maxLength, maxBytes };
  }

  get isIdle(): boolean {
    this.#collect();
    return this.#waiting.tasks.size + this.#running.tasks.size === 0;
  }

  get unfinished(): Task[] {
    return [...this.#running.tasks, ...this.#waiting.tasks];
  }

  /** The task whose end will make room, if the queue is full. */
  get obstruction(): Task | undefined {
    this.#collect();
    const [waiting, running] = [this.#waiting, this.#running];
    const isFull = this.#exceeds(waiting.tasks.size + running.tasks.size, waiting.bytes + running.bytes);
    return isFull ? (running.oldest ?? waiting.oldest) : undefined;
  }

  get latestRun(): QueuedRun | undefined {
    this.#newestRunning ??= [...this.#running.tasks].at(-1);
    return this.#newestRunning?.run;
  }

  add(task: Task): void {
    this.#waiting.add(task);
    busy.add(this.#waiting);
  }

  /** Blocks while the queue is full, unless the op comes from one of its own tasks. */
  waitForRoom(): void {
    if (this.#isAdvancing) return;
    for (let task = this.obstruction; task !== undefined; task = this.obstruction) task.waitUntilEnded();
  }

  /** Does a slice of work for a synchronous caller, who may never let the event loop turn. */
  poll(): void {
    this.#collect();
    if (this.#waiting.tasks.size === 0) return;
    const isOver = startSlice();
    let steps = 0;
    this.#advanceAndSleep(() => ++steps > LEAST_STEPS_PER_POLL && isOver(), false);
  }

  /** Does what is left of this turn's slice, for a caller who is about to await the result. */
  nudge(): void {
    this.#advanceAndSleep(isTurnOverdue, false);
  }

  /** Has the queue look at its first task again soon. */
  wake(): void {
    if (this.#waiting.tasks.size > 0) this.#sleepUntil(CHECKPOINT);
  }

  driveUntilIssued(task: Task): void {
    while (!task.isIssued) {
      const hindrance = this.#advance(() => task.isIssued, true);
      if (hindrance instanceof Task) hindrance.waitUntilIssued();
      else if (typeof hindrance === 'object') hindrance.wait();
    }
    // So that the device has work while the caller waits for the run.
    this.poll();
  }

  reweigh(task: Task, bytes: number): void {
    this.#waiting.bytes += bytes - task.bytes;
    task.bytes = bytes;
  }

  noteIssued(task: Task): void {
    this.#waiting.remove(task);
    if (this.#waiting.tasks.size === 0) busy.delete(this.#waiting);
    if (task.run === undefined) return;
    this.#running.add(task);
    this.#newestRunning = task;
  }

  noteEnded(task: Task): void {
    this.#running.remove(task);
    if (this.#newestRunning === task) this.#newestRunning = undefined;
    if (!task.isAwaited) this.error ??= task.error;
  }

  #exceeds(length: number, bytes: number): boolean {
    return length >= this.#limits.maxLength || bytes >= this.#limits.maxBytes;
  }

  #collect(): void {
    if (this.#running.tasks.size === 0) return;
    for (const task of this.#running.tasks) {
      if (!task.collect()) return;
    }
  }

  /** Issues tasks until none is left, one has to wait, or `shouldStop`. */
  #advance(shouldStop: () => boolean, mayBlock: boolean): Hindrance | undefined {
    const outer = { isAdvancing: this.#isAdvancing, mayBlock: this.mayBlock };
    this.#isAdvancing = true;
    this.mayBlock = mayBlock;
    try {
      for (let task = this.#waiting.oldest; task !== undefined; task = this.#waiting.oldest) {
        if (shouldStop()) return CHECKPOINT;
        const hindrance = (task.hasStarted ? undefined : this.#runToMakeRoom()) ?? task.step();
        if (hindrance !== undefined && hindrance !== CHECKPOINT) return hindrance;
      }
      return undefined;
    } finally {
      this.#isAdvancing = outer.isAdvancing;
      this.mayBlock = outer.mayBlock;
    }
  }

  /** Issuing a task allocates its outputs, so the limits hold here too for calls that were let in without waiting. */
  #runToMakeRoom(): QueuedRun | undefined {
    this.#collect();
    const running = this.#running;
    return this.#exceeds(running.tasks.size, running.bytes) ? running.oldest?.run : undefined;
  }

  #advanceAndSleep(shouldStop: () => boolean, mayBlock: boolean): void {
    if (this.#isAdvancing) return;
    const hindrance = this.#advance(shouldStop, mayBlock);
    if (hindrance !== undefined) this.#sleepUntil(hindrance === SLOW_WORK ? CHECKPOINT : hindrance);
  }

  #sleepUntil(hindrance: Hindrance): void {
    if (this.#alarm === hindrance) return;
    this.#alarm = hindrance;
    const resume = (): void => {
      if (this.#alarm !== hindrance) return;
      this.#alarm = undefined;
      this.#advanceAndSleep(isTurnOverdue, true);
    };
    if (hindrance instanceof Task) hindrance.afterIssue(() => queueMicrotask(resume));
    else void (typeof hindrance === 'object' ? hindrance.ended() : nextTurn()).then(resume);
  }
}
