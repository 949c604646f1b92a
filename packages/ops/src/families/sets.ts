// Finding the elements that are nonzero, distinct or missing. Only the data says how many there are.

import type { Dims, DType, HostTensor } from '@haft/core';
import { allocateHost, decodeNumbers, elementCount, isComplex, numbersOf } from '@haft/core/internal';
import {
  attr,
  defineOp,
  freeDims,
  invalidArgument,
  NUMBERS,
  normalizeAxis,
  type OpDef,
  type Operand,
  range,
  requireRank,
} from '../define/index.js';
import { intVectorOf } from '../host/elements.js';
import { takeSlices } from './host-slices.js';

/** The coordinates of the elements that are not zero, in row-major order. */
export const Where = defineOp('Where', {
  inputs: { input: 'T' },
  outputs: { index: 'int64' },
  attrs: { T: attr.type([...NUMBERS, 'bool'], 'bool') },
  partialShapes: ({ input }) => [[null, input.shape?.length ?? null]],
  compute({ input }) {
    const { dtype, shape } = input;
    const values = decodeNumbers(input);
    const [count, rank, hasParts] = [elementCount(shape), shape.length, isComplex(dtype)];
    const found: number[] = [];
    for (let i = 0; i < count; i++) {
      const isSet = hasParts ? values[2 * i] !== 0 || values[2 * i + 1] !== 0 : Number(values[i]) !== 0;
      if (isSet) found.push(i);
    }
    const index = allocateHost({ dtype: 'int64', shape: [found.length, rank] });
    for (let row = 0; row < found.length; row++) {
      for (let axis = rank - 1, rest = found[row]; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
        index.data[row * rank + axis] = BigInt(rest % shape[axis]);
      }
    }
    return [index];
  },
  gradient: null,
});

type Key = number | bigint | string;

function textKey(bytes: Uint8Array): string {
  let key = '';
  for (const byte of bytes) key += String.fromCharCode(byte);
  return key;
}

/** For each slice along an axis, a key that equal slices share. One with a NaN equals nothing, and has no key. */
function sliceKeys(x: HostTensor, axis = 0): (Key | undefined)[] {
  const values: ArrayLike<Key> = Array.isArray(x.data) ? x.data.map(textKey) : decodeNumbers(x);
  const size = x.shape[axis];
  if (values.length === size) return Array.from(values, (value) => (Number.isNaN(value) ? undefined : value));
  const slices = range(size).map((): Key[] => []);
  const width = values.length / elementCount(x.shape.slice(0, axis + 1));
  for (let i = 0; i < values.length; i++) slices[Math.floor(i / width) % size].push(values[i]);
  return slices.map((slice) => (slice.some(Number.isNaN) ? undefined : JSON.stringify(slice.map(String))));
}

/** The distinct slices in order of appearance, which of them each slice is, and how often each occurs. */
function distinctSlices(x: HostTensor, axis: number, indexType: DType): HostTensor[] {
  const seen = new Map<Key | undefined, number>();
  const firsts: number[] = [];
  const counts: number[] = [];
  const labels = sliceKeys(x, axis).map((key, position) => {
    const label = seen.get(key) ?? firsts.length;
    if (label === firsts.length) {
      if (key !== undefined) seen.set(key, label);
      firsts.push(position);
      counts.push(0);
    }
    counts[label]++;
    return label;
  });
  return [takeSlices(x, firsts, axis), intVectorOf(labels, indexType), intVectorOf(counts, indexType)];
}

/** With no axis given, `x` must be a vector. */
function uniqueShapes(x: Operand, axis: Operand | undefined): Dims[] {
  if (axis !== undefined) requireRank(axis, 1);
  const axes = axis === undefined ? [] : (axis.ints() ?? [null]);
  if (axes.length > 1) throw invalidArgument(`axis holds at most one axis, not ${axes.length}.`);
  if (axes.length === 0) requireRank(x, 1);
  if (axes[0] === null) return [freeDims(x.shape.length), [null], [null]];
  const along = normalizeAxis(axes[0] ?? 0, x.shape.length);
  return [x.shape.with(along, null), [x.shape[along]], [null]];
}

function unique(name: string, { hasAxis = false, hasCounts = false }): OpDef {
  const outputs = { y: 'T', idx: 'out_idx', ...(hasCounts && { count: 'out_idx' }) };
  const outputCount = Object.keys(outputs).length;
  return defineOp(name, {
    inputs: { x: 'T', ...(hasAxis && { axis: 'Taxis' }) } as Record<string, string>,
    outputs,
    attrs: { T: attr.type(), ...(hasAxis ? { Taxis: attr.index('int64') } : {}), out_idx: attr.index('int32') } as {
      out_idx: ReturnType<typeof attr.index>;
    },
    shapes: ({ x, axis }) => uniqueShapes(x, axis).slice(0, outputCount),
    compute({ x, axis }, { out_idx }) {
      const [along = 0] = hasAxis ? numbersOf(axis) : [];
      return distinctSlices(x, normalizeAxis(along, x.shape.length), out_idx).slice(0, outputCount);
    },
  });
}

export const Unique = unique('Unique', {});
export const UniqueV2 = unique('UniqueV2', { hasAxis: true });
export const UniqueWithCounts = unique('UniqueWithCounts', { hasCounts: true });
export const UniqueWithCountsV2 = unique('UniqueWithCountsV2', { hasAxis: true, hasCounts: true });

/** The elements of `x` that `y` lacks, and their positions. */
export const ListDiff = defineOp('ListDiff', {
  inputs: { x: 'T', y: 'T' },
  outputs: { out: 'T', idx: 'out_idx' },
  attrs: { T: attr.type(), out_idx: attr.index('int32') },
  partialShapes({ x, y }) {
    requireRank(x, 1);
    requireRank(y, 1);
    return [[null], [null]];
  },
  compute({ x, y }, { out_idx }) {
    const removed = new Set(sliceKeys(y));
    const kept = sliceKeys(x).flatMap((key, position) => (key !== undefined && removed.has(key) ? [] : [position]));
    return [takeSlices(x, kept), intVectorOf(kept, out_idx)];
  },
});
