// Keeps work that is driven by promises from holding up the event loop.

const SLICE_MILLISECONDS = 1;

interface Timers {
  setImmediate?(callback: () => void): unknown;
  setTimeout(callback: () => void): unknown;
  readonly performance: { now(): number };
}

const timers = globalThis as unknown as Timers;
const defer = (timers.setImmediate ?? timers.setTimeout).bind(timers);

/** Starts a slice, and returns what says whether it is over. */
export function startSlice(): () => boolean {
  // Node loads a module of its own when this is first read.
  const clock = timers.performance;
  const end = clock.now() + SLICE_MILLISECONDS;
  return () => clock.now() >= end;
}

let isTurnSliceOver: (() => boolean) | undefined;

/** Whether all such work together has had its slice of this turn of the event loop. */
export function isTurnOverdue(): boolean {
  if (isTurnSliceOver !== undefined) return isTurnSliceOver();
  isTurnSliceOver = startSlice();
  defer(() => {
    isTurnSliceOver = undefined;
  });
  return false;
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => defer(resolve));
}

/** Lets the event loop turn, if that is due. */
export async function yieldIfOverdue(): Promise<void> {
  if (isTurnOverdue()) await nextTurn();
}

/** Long work that yields wherever it could be set aside for a while. */
export type Pausable<Result> = Generator<undefined, Result, unknown>;

export function withoutPauses<Result>(work: Pausable<Result>): Result {
  for (;;) {
    const state = work.next();
    if (state.done) return state.value;
  }
}

/** Lets the event loop turn at the work's pauses, whenever that is due. */
export async function runInSlices<Result>(work: Pausable<Result>): Promise<Result> {
  for (;;) {
    if (isTurnOverdue()) await nextTurn();
    const state = work.next();
    if (state.done) return state.value;
  }
}
