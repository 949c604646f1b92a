import { cancelledBy, underSignal } from '@haft/backend-tfrt/internal';
import { invalidArgument } from '@haft/core/internal';
import { describe } from '../values/from-values.js';
import { isThenable } from './scope.js';

export function requireSignal(signal: unknown, op: string): asserts signal is AbortSignal {
  const { aborted, addEventListener } = (signal ?? {}) as Partial<AbortSignal>;
  if (typeof aborted === 'boolean' && typeof addEventListener === 'function') return;
  throw invalidArgument(`${op}: signal must be an AbortSignal, not ${describe(signal)}.`);
}

/** Throws CANCELLED if there is a signal and it has aborted. */
export function checkSignal(signal: AbortSignal | undefined, op: string): void {
  if (signal === undefined) return;
  requireSignal(signal, op);
  if (signal.aborted) throw cancelledBy(signal, op);
}

/**
 * Runs `callback`, and ties the work that it queues in async contexts to `signal`. When that aborts, whatever has not
 * ended fails with CANCELLED. `callback` is synchronous, so await its results outside.
 */
export function withSignal<T>(signal: AbortSignal, callback: () => T): T {
  requireSignal(signal, 'withSignal');
  if (typeof callback !== 'function') throw invalidArgument('withSignal: expected a function.');
  checkSignal(signal, 'withSignal');
  const result = underSignal(signal, callback);
  if (!isThenable(result)) return result;
  // Nobody will await it, and its rejection must not end the process.
  result.then(undefined, () => {});
  throw invalidArgument(
    'withSignal: the callback returned a promise, but ops after an await would not be cancelled. Return the tensors ' +
      'and await them outside, or pass the signal to createContext.',
  );
}
