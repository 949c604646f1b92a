import { memory, StatusError, scope } from 'haft';
import { expect } from 'vitest';

export function values(x) {
  return Array.from(x.dataSync());
}

export function expectClose(actual, expected, tolerance = 1e-5) {
  const numbers = Array.isArray(actual) ? actual : values(actual);
  const wanted = [expected].flat(Infinity);
  expect(numbers).toHaveLength(wanted.length);
  const wrong = wanted.findIndex((value, i) => !(Math.abs(numbers[i] - value) <= tolerance * (1 + Math.abs(value))));
  expect(wrong, `at ${wrong}: got ${numbers[wrong]}, expected ${wanted[wrong]}`).toBe(-1);
}

/** The error that `action` throws, which must be a StatusError of this code. */
export function failure(action, code = 'INVALID_ARGUMENT') {
  try {
    action();
  } catch (error) {
    expect(error, error.stack).toBeInstanceOf(StatusError);
    expect(error.code, error.message).toBe(code);
    return error;
  }
  throw new Error(`Expected ${code}, but nothing was thrown.`);
}

/** Runs `action` in a scope. The counts may fall meanwhile, as the collector frees what other tests forgot. */
export function expectNoLeak(action) {
  const before = memory();
  scope(() => void action());
  expect(memory().tensors).toBeLessThanOrEqual(before.tensors);
  expect(memory().bytes).toBeLessThanOrEqual(before.bytes);
}
