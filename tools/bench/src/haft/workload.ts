import { Failure } from '@haft/scripts/failure';

export interface Workload {
  /** Throws if Haft's answers are wrong. It comes before any run. */
  readonly check: () => void;
  /** What is timed. Eager calls are synchronous, so the result is complete when it returns. */
  readonly run: () => void;
}

/** The tolerance is absolute for an expected value up to 1, and relative beyond. NaN is never close. */
export function expectClose(what: string, actual: number, expected: number, tolerance: number): void {
  if (Math.abs(actual - expected) <= tolerance * Math.max(1, Math.abs(expected))) return;
  throw new Failure(`Wrong answer: ${what} is ${actual}, but it should be ${expected}.`);
}

export function expectAllClose(
  what: string,
  actual: ArrayLike<number>,
  expected: ArrayLike<number>,
  tolerance: number,
): void {
  expectClose(`the length of ${what}`, actual.length, expected.length, 0);
  for (let i = 0; i < expected.length; i++) expectClose(`element ${i} of ${what}`, actual[i], expected[i], tolerance);
}
