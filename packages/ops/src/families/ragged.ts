// Ragged tensors: flat values, and for each ragged axis a partition of what lies below it into rows.

import type { Dims, DType, HostTensor, Shape } from '@haft/core';
import { allocateHost, elementCount, encodeNumbers, formatShape, isInteger, numbersOf } from '@haft/core/internal';
import {
  attr,
  broadcastDims,
  type Dim,
  defineOp,
  freeDims,
  intVector,
  invalidArgument,
  mergeDim,
  mergeDims,
  type Operand,
  productOf,
  range,
  requireMinRank,
  requireRank,
  sumOf,
} from '../define/index.js';
import { movedBack, positionsIn } from '../gradients/moved-values.js';
import { broadcastOffsets, checkListable, intVectorOf, splitsOf, storedCount, storedIn } from '../host/elements.js';
import { lengthsOf, longestRow, readNestedSplits, readPartitions } from '../host/row-splits.js';
import { takeSlices } from './host-slices.js';

function checkRagged(splits: readonly Operand[], values: Operand): void {
  for (const each of splits) requireRank(each, 1);
  requireMinRank(values, 1);
}

/** The sizes of the ragged axes and the one before them, with null for as many as the data needs. */
function requestedSizes(shape: Dims | undefined, raggedRank: number, inner: Dims): Dims {
  if (shape === undefined) return freeDims(raggedRank + 1);
  if (shape.some((size) => size !== null && size < -1)) throw invalidArgument(`shape is ${formatShape(shape)}.`);
  const sizes = shape.map((size) => (size === -1 ? null : size));
  return mergeDims(sizes, [...freeDims(raggedRank + 1), ...inner], 'shape and that of the ragged tensor').slice(
    0,
    raggedRank + 1,
  );
}

/** For each row of the values, its place among the rows of a dense tensor with these `sizes`, or -1 if it is cut off. */
function densePlaces(nested: readonly (readonly number[])[], sizes: Shape): number[] {
  const outermost = range(nested[0].length - 1).map((row) => (row < sizes[0] ? row : -1));
  return nested.reduce<number[]>((parents, splits, level) => {
    const width = sizes[level + 1];
    const placesIn = (length: number, parent: number): number[] =>
      range(length).map((column) => (parent < 0 || column >= width ? -1 : parent * width + column));
    return lengthsOf(splits).flatMap((length, row) => placesIn(length, parents[row]));
  }, outermost);
}

/** Pads with `default_value`, or cuts, to `shape`, in which -1 is as large as needed. A scalar `shape` is all -1. */
export const RaggedTensorToTensor = defineOp('RaggedTensorToTensor', {
  inputs: {
    shape: 'Tshape',
    values: 'T',
    default_value: 'T',
    row_partition_tensors: { type: 'Tindex', count: 'num_row_partition_tensors' },
  },
  outputs: { result: 'T' },
  attrs: {
    T: attr.type(),
    Tindex: attr.index(),
    Tshape: attr.index(),
    num_row_partition_tensors: attr.count(),
    row_partition_types: attr.strings(),
  },
  shapes({ shape, values, default_value }, { row_partition_types: types, num_row_partition_tensors }) {
    mergeDim(types.length, num_row_partition_tensors, 'the numbers of partitions and of their types');
    requireMinRank(values, 1);
    const inner = values.shape.slice(1);
    mergeDims(broadcastDims(default_value.shape, inner), inner, 'the shapes of default_value and of a value');
    const raggedRank = types.filter((type) => type !== 'FIRST_DIM_SIZE').length;
    return [[...requestedSizes(shape.shape.length > 0 ? intVector(shape) : undefined, raggedRank, inner), ...inner]];
  },
  compute({ shape, values, default_value, row_partition_tensors }, { T, row_partition_types }) {
    const nested = readPartitions(row_partition_tensors, row_partition_types, values.shape[0]);
    const inner = values.shape.slice(1);
    const requested = requestedSizes(shape.shape.length > 0 ? numbersOf(shape) : undefined, nested.length, inner);
    const sizes = [nested[0].length - 1, ...nested.map(longestRow)].map((needed, axis) => requested[axis] ?? needed);
    const result = allocateHost({ dtype: T, shape: [...sizes, ...inner] });
    const [target, width] = [storedIn(result), storedCount(T, inner)];
    const flatDefault = { ...default_value, shape: [elementCount(default_value.shape)] };
    const padding = takeSlices(flatDefault, broadcastOffsets(default_value.shape, inner)).data;
    for (let i = 0; i < target.length; i++) target[i] = padding[i % width];
    for (const [row, place] of densePlaces(nested, sizes).entries()) {
      for (let i = 0; place >= 0 && i < width; i++) target[place * width + i] = values.data[row * width + i];
    }
    return [result];
  },
  gradient(g, { inputs: { shape, values, default_value, row_partition_tensors }, attrs: { row_partition_types }, dy }) {
    const inputs = [shape, positionsIn(g, values), g.size(-1), ...row_partition_tensors];
    const sources = g.op('RaggedTensorToTensor', inputs, { row_partition_types });
    return {
      values: () => movedBack(g, dy, sources, values),
      default_value: () => g.sumTo(g.select(g.binary('Less', sources, 0), dy, 0), default_value),
    };
  },
});

export const RaggedTensorToSparse = defineOp('RaggedTensorToSparse', {
  inputs: { rt_nested_splits: { type: 'Tsplits', count: 'RAGGED_RANK' }, rt_dense_values: 'T' },
  outputs: { sparse_indices: 'int64', sparse_values: 'T', sparse_dense_shape: 'int64' },
  attrs: { RAGGED_RANK: attr.count(), T: attr.type(), Tsplits: attr.index('int64') },
  shapes({ rt_nested_splits, rt_dense_values }, { RAGGED_RANK }) {
    checkRagged(rt_nested_splits, rt_dense_values);
    const [count, rank] = [productOf(rt_dense_values.shape), RAGGED_RANK + rt_dense_values.shape.length];
    return [[count, rank], [count], [rank]];
  },
  compute({ rt_nested_splits, rt_dense_values: values }) {
    const nested = readNestedSplits(rt_nested_splits, values.shape[0]);
    const shape = [nested[0].length - 1, ...nested.map(longestRow), ...values.shape.slice(1)];
    const count = elementCount(values.shape);
    checkListable(count * shape.length, 'coordinates');
    let indices = count === 0 ? [] : range(shape[0]).map((row) => [row]);
    for (const [level, size] of shape.slice(1).entries()) {
      const lengths = level < nested.length ? lengthsOf(nested[level]) : undefined;
      indices = indices.flatMap((index, row) => range(lengths?.[row] ?? size).map((column) => [...index, column]));
    }
    return [
      encodeNumbers(indices.flat(), 'int64', [count, shape.length]),
      { ...values, shape: [count] },
      intVectorOf(shape),
    ];
  },
  gradient: (g, { inputs, upstream: [, dy] }) => ({ rt_dense_values: dy && g.reshapeLike(dy, inputs.rt_dense_values) }),
});

/** Picks rows of the outermost axis, which the axes of `indices` then replace. */
export const RaggedGather = defineOp('RaggedGather', {
  inputs: {
    params_nested_splits: { type: 'Tsplits', count: 'PARAMS_RAGGED_RANK' },
    params_dense_values: 'Tvalues',
    indices: 'Tindices',
  },
  outputs: { output_nested_splits: { type: 'Tsplits', count: 'OUTPUT_RAGGED_RANK' }, output_dense_values: 'Tvalues' },
  attrs: {
    Tvalues: attr.type(),
    Tindices: attr.index(),
    Tsplits: attr.index('int64'),
    PARAMS_RAGGED_RANK: attr.count(),
    OUTPUT_RAGGED_RANK: attr.count(0),
  },
  shapes({ params_nested_splits, params_dense_values, indices }, { PARAMS_RAGGED_RANK, OUTPUT_RAGGED_RANK }) {
    checkRagged(params_nested_splits, params_dense_values);
    const rank = PARAMS_RAGGED_RANK + indices.shape.length - 1;
    mergeDim(OUTPUT_RAGGED_RANK, rank, 'OUTPUT_RAGGED_RANK and the ragged rank of the result');
    return [...range(rank).map(() => [null]), [null, ...params_dense_values.shape.slice(1)]];
  },
  compute({ params_nested_splits, params_dense_values: values, indices }, { Tsplits }) {
    const nested = readNestedSplits(params_nested_splits, values.shape[0]);
    let rows = numbersOf(indices);
    const stray = rows.find((row) => row < 0 || row >= nested[0].length - 1);
    if (stray !== undefined) throw invalidArgument(`index ${stray} is not in [0, ${nested[0].length - 1}).`);
    const uniform = indices.shape.slice(1).map((size, axis) => {
      const count = elementCount(indices.shape.slice(0, axis + 1));
      checkListable(count, 'rows');
      return range(count + 1).map((row) => row * size);
    });
    const gathered = nested.map((splits) => {
      const lengths = rows.map((row) => splits[row + 1] - splits[row]);
      const picked = splitsOf(lengths);
      checkListable(picked[lengths.length], 'values');
      rows = rows.flatMap((row, index) => range(lengths[index], splits[row]));
      return picked;
    });
    const levels = [...uniform, ...gathered.slice(indices.shape.length === 0 ? 1 : 0)];
    return [...levels.map((splits) => intVectorOf(splits, Tsplits)), takeSlices(values, rows)];
  },
  gradient(g, { inputs: { params_nested_splits, params_dense_values: values, indices }, attrs, upstream }) {
    const { OUTPUT_RAGGED_RANK } = attrs;
    const outputs = g.ops('RaggedGather', [...params_nested_splits, positionsIn(g, values), indices], {
      OUTPUT_RAGGED_RANK,
    });
    const dy = upstream[OUTPUT_RAGGED_RANK];
    return { params_dense_values: dy && movedBack(g, dy, outputs[OUTPUT_RAGGED_RANK], values) };
  },
});

type Bounds<T> = readonly [start: T, limit: T, delta: T];

function integerRange([start, limit, delta]: Bounds<bigint>, reserve: (count: number) => void): bigint[] {
  const [span, step] = delta > 0n ? [limit - start, delta] : [start - limit, -delta];
  const count = span > 0n ? Number((span + step - 1n) / step) : 0;
  reserve(count);
  return range(count).map((index) => start + BigInt(index) * delta);
}

/** Adds the step again and again, rounding each time, as TensorFlow does. */
function floatRange([start, limit, delta]: Bounds<number>, dtype: DType, reserve: (count: number) => void): number[] {
  const round = (x: number): number => numbersOf(encodeNumbers([x], dtype, []))[0];
  const count = Math.max(0, Math.ceil(round(round(limit - start) / delta)));
  if (!Number.isFinite(count)) throw invalidArgument(`the range from ${start} to ${limit} by ${delta} has no end.`);
  reserve(count);
  const values = count > 0 ? [start] : [];
  while (values.length < count) values.push(round(values[values.length - 1] + delta));
  return values;
}

/** A range for each element of the bounds, which are vectors of one length, or scalars. */
export const RaggedRange = defineOp('RaggedRange', {
  inputs: { starts: 'T', limits: 'T', deltas: 'T' },
  outputs: { rt_nested_splits: 'Tsplits', rt_dense_values: 'T' },
  attrs: { T: attr.type(['bfloat16', 'float32', 'float64', 'int32', 'int64'], 'int32'), Tsplits: attr.index('int64') },
  shapes(bounds) {
    const vectors = Object.values(bounds).filter(({ shape }) => shape.length > 0);
    for (const vector of vectors) requireRank(vector, 1);
    const rows = vectors.reduce<Dim>(
      (merged, { shape }) => mergeDim(merged, shape[0], 'the lengths of the bounds'),
      null,
    );
    return [[sumOf([vectors.length > 0 ? rows : 1, 1])], [null]];
  },
  compute({ starts, limits, deltas }, { T, Tsplits }): HostTensor[] {
    const bounds = [starts, limits, deltas];
    const columns = bounds.map((bound) =>
      isInteger(T) ? Array.from(bound.data as BigInt64Array, BigInt) : numbersOf(bound),
    );
    let total = 0;
    const reserve = (count: number): void => {
      total += count;
      checkListable(total, 'values');
    };
    const rows = range(bounds.find(({ shape }) => shape.length > 0)?.shape[0] ?? 1).map((row): (number | bigint)[] => {
      const [start, limit, delta] = columns.map((column) => column[row % column.length]);
      if (Number(delta) === 0) throw invalidArgument('deltas must not be 0.');
      if (isInteger(T)) return integerRange([start, limit, delta] as Bounds<bigint>, reserve);
      return floatRange([start, limit, delta] as Bounds<number>, T, reserve);
    });
    return [intVectorOf(splitsOf(rows.map((row) => row.length)), Tsplits), encodeNumbers(rows.flat(), T, [total])];
  },
  gradient: null,
});
