import type { HostTensor } from '@haft/core';
import { encodeNumbers } from '@haft/core/internal';
import { programOf } from '../../../backend-cpu/test/harness.js';

export function floats(values: number[], shape = [values.length]): HostTensor {
  return encodeNumbers(values, 'float32', shape);
}

export function read(device, buffer, length: number): number[] {
  return [...device.download(buffer, { dtype: 'float32', shape: [length] }).data];
}

/** `(weights, step) -> weights + step`, in place, after a check that no step is negative. */
export function checkedUpdate(length: number) {
  const zeros = floats(new Array(length).fill(0));
  const program = programOf([zeros, zeros], (p, weights, step) => {
    p.check(p.less(step, 0), 'step {} is negative.', step);
    return p.add(weights, step);
  });
  return { ...program, donations: [{ input: 0, output: 0 }] };
}

export function failureOf(action: () => unknown) {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error('It did not throw.');
}
