import type { HostTensor } from '@haft/core';
import { invalidArgument, numbersOf } from '@haft/core/internal';
import { checkListable, splitsOf } from './elements.js';

/** The bounds of a ragged tensor's rows, which must rise from 0 to `count`, the number of values. */
export function readSplits(tensor: HostTensor, count: number, name: string): number[] {
  const splits = numbersOf(tensor);
  if (splits[0] !== 0) throw invalidArgument(`${name} must start with 0, not ${splits[0] ?? 'be empty'}.`);
  const fall = splits.findIndex((split, index) => split < splits[index - 1]);
  if (fall >= 0) throw invalidArgument(`${name} must be sorted, but ${splits[fall]} follows ${splits[fall - 1]}.`);
  if (splits.at(-1) === count) return splits;
  throw invalidArgument(`${name} must end with the number of values, ${count}, not ${splits.at(-1)}.`);
}

export function lengthsOf(splits: readonly number[]): number[] {
  return splits.slice(1).map((end, row) => end - splits[row]);
}

export function longestRow(splits: readonly number[]): number {
  return lengthsOf(splits).reduce((longest, length) => Math.max(longest, length), 0);
}

/** The splits of each ragged axis, outermost first. Each divides the rows of the next, and the last `count` values. */
export function readNestedSplits(tensors: readonly HostTensor[], count: number): number[][] {
  return tensors.map((tensor, level) => {
    const inner = level + 1 < tensors.length ? tensors[level + 1].data.length - 1 : count;
    return readSplits(tensor, inner, `the splits of ragged axis ${level + 1}`);
  });
}

function splitsFromRowIds(rowIds: readonly number[], rowCount: number): number[] {
  checkListable(rowCount, 'rows');
  const lengths = new Array<number>(rowCount).fill(0);
  for (const [position, row] of rowIds.entries()) {
    if (row < (rowIds[position - 1] ?? 0) || row >= rowCount) {
      throw invalidArgument(`row ids must be sorted and in [0, ${rowCount}), unlike ${row} at position ${position}.`);
    }
    lengths[row]++;
  }
  return splitsOf(lengths);
}

/** As `readNestedSplits`, for partitions that may also be row ids. Outermost row ids follow the number of rows. */
export function readPartitions(tensors: readonly HostTensor[], types: readonly string[], count: number): number[][] {
  const hasRowCount = types[0] === 'FIRST_DIM_SIZE';
  let rowCount = hasRowCount ? numbersOf(tensors[0])[0] : types[0] === 'ROW_SPLITS' ? tensors[0].data.length - 1 : -1;
  if (!(rowCount >= 0) || (hasRowCount && types.length === 1)) {
    throw invalidArgument('the partitions must start with ROW_SPLITS, or with FIRST_DIM_SIZE and then VALUE_ROWIDS.');
  }
  const nested: number[][] = [];
  for (let level = hasRowCount ? 1 : 0; level < types.length; level++) {
    const [type, numbers] = [types[level], numbersOf(tensors[level])];
    if (type !== 'ROW_SPLITS' && type !== 'VALUE_ROWIDS')
      throw invalidArgument(`partition ${level} cannot be ${type}.`);
    const splits =
      type === 'ROW_SPLITS'
        ? readSplits(tensors[level], numbers.at(-1) ?? 0, `partition ${level}`)
        : splitsFromRowIds(numbers, rowCount);
    if (splits.length - 1 !== rowCount)
      throw invalidArgument(`partition ${level} has ${splits.length - 1} rows, not ${rowCount}.`);
    nested.push(splits);
    rowCount = splits[rowCount];
  }
  if (rowCount !== count) throw invalidArgument(`the partitions hold ${rowCount} values, but there are ${count}.`);
  return nested;
}
