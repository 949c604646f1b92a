import type { HostTensor } from '@haft/core';
import { invalidArgument, numbersOf } from '@haft/core/internal';

/** The bounds of a ragged tensor's rows, which must rise from 0 to `count`, the number of values. */
export function readSplits(tensor: HostTensor, count: number, name: string): number[] {
  const splits = numbersOf(tensor);
  if (splits[0] !== 0) throw invalidArgument(`${name} must start with 0, not ${splits[0] ?? 'be empty'}.`);
  const fall = splits.findIndex((split, index) => split < splits[index - 1]);
  if (fall >= 0) throw invalidArgument(`${name} must be sorted, but ${splits[fall]} follows ${splits[fall - 1]}.`);
  if (splits.at(-1) === count) return splits;
  throw invalidArgument(`${name} must end with the number of values, ${count}, not ${splits.at(-1)}.`);
}
