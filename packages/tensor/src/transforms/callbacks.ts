import { invalidArgument } from '@haft/core/internal';
import { isThenable } from '../execution/scope.js';
import { describe } from '../values/from-values.js';

export function requireFunction(callback: unknown, op: string): void {
  if (typeof callback !== 'function') throw invalidArgument(`${op}: expected a function, not ${describe(callback)}.`);
}

/** Ops after an `await` would escape the trace or the tape, and give a wrong answer without a sign. */
export function requireSynchronous<T>(result: T, op: string): T {
  if (!isThenable(result)) return result;
  // Its own failure would only hide this one, and end the process.
  result.then(undefined, () => {});
  throw invalidArgument(`${op}: the function returned a promise, but must be synchronous. Await before or after it.`);
}
