// Rearranging sparse tensors: a matrix of indices, a vector of values, and the shape of the dense tensor.

import type { Dims, HostTensor, Shape } from '@haft/core';
import { encodeNumbers, formatShape, numbersOf } from '@haft/core/internal';
import {
  attr,
  type Dim,
  defineOp,
  type Handle,
  invalidArgument,
  mergeDim,
  mergeDims,
  NUMBERS,
  normalizeAxis,
  type OpBuilder,
  type Operand,
  range,
  requireRank,
  sumOf,
} from '../define/index.js';
import { movedBack, positionsIn } from '../gradients/moved-values.js';
import { checkListable, concatFlat, intVectorOf } from '../host/elements.js';
import { takeSlices } from './host-slices.js';

type Index = readonly number[];

/** Checks that the parts of a sparse tensor agree, and gives its number of values and its rank. */
export function sparseSizes(indices: Operand, values: Operand | undefined, shape: Operand): [count: Dim, rank: Dim] {
  requireRank(indices, 2);
  if (values) requireRank(values, 1);
  requireRank(shape, 1);
  return [
    mergeDim(indices.shape[0], values?.shape[0] ?? null, 'the numbers of indices and of values'),
    mergeDim(indices.shape[1], shape.shape[0], `the lengths of an index and of ${shape.name}`),
  ];
}

function readShape(shape: HostTensor, name = 'the shape'): number[] {
  const sizes = numbersOf(shape);
  if (sizes.some((size) => size < 0))
    throw invalidArgument(`${name} must not be negative, but is ${formatShape(sizes)}.`);
  return sizes;
}

/** Each index, checked against as many sizes as `shape` has. */
export function readIndices(indices: HostTensor, shape: Shape): Index[] {
  const [[count, rank], flat] = [indices.shape, numbersOf(indices)];
  return range(count).map((row) => {
    const index = flat.slice(row * rank, (row + 1) * rank);
    if (shape.every((size, axis) => index[axis] >= 0 && index[axis] < size)) return index;
    throw invalidArgument(`the index ${formatShape(index)} lies outside the shape ${formatShape(shape)}.`);
  });
}

function indexMatrix(indices: readonly Index[], rank: number): HostTensor {
  return encodeNumbers(indices.flat(), 'int64', [indices.length, rank]);
}

/** The indices and values, in row-major order. */
function sorted(indices: readonly Index[], rank: number, values: HostTensor): HostTensor[] {
  const order = range(indices.length).sort((a, b) => {
    const axis = indices[a].findIndex((coordinate, each) => coordinate !== indices[b][each]);
    return axis < 0 ? 0 : indices[a][axis] - indices[b][axis];
  });
  return [takeSlices(indexMatrix(indices, rank), order), takeSlices(values, order)];
}

/** The gradient of an op whose second output is made of the elements of its second input. */
function valuesGradient(g: OpBuilder, op: string, inputs: readonly Handle[], dy: Handle | null): Handle | null {
  const values = inputs[1];
  return dy && movedBack(g, dy, g.ops(op, inputs.with(1, positionsIn(g, values)))[1], values);
}

export const SparseReorder = defineOp('SparseReorder', {
  inputs: { input_indices: 'int64', input_values: 'T', input_shape: 'int64' },
  outputs: { output_indices: 'int64', output_values: 'T' },
  attrs: { T: attr.type() },
  shapes({ input_indices, input_values, input_shape }) {
    const [count, rank] = sparseSizes(input_indices, input_values, input_shape);
    return [[count, rank], [count]];
  },
  compute: ({ input_indices, input_values, input_shape }) =>
    sorted(readIndices(input_indices, []), readShape(input_shape).length, input_values),
  gradient: (g, { inputs, upstream }) => ({
    input_values: valuesGradient(g, 'SparseReorder', Object.values(inputs), upstream[1]),
  }),
});

/** Gives each row that has no value the default, at its start. `reverse_index_map` says where each value went. */
export const SparseFillEmptyRows = defineOp('SparseFillEmptyRows', {
  inputs: { indices: 'int64', values: 'T', dense_shape: 'int64', default_value: 'T' },
  outputs: { output_indices: 'int64', output_values: 'T', empty_row_indicator: 'bool', reverse_index_map: 'int64' },
  attrs: { T: attr.type() },
  shapes({ indices, values, dense_shape, default_value }) {
    const [count, rank] = sparseSizes(indices, values, dense_shape);
    requireRank(default_value, 0);
    if (rank === 0) throw invalidArgument('dense_shape must not be empty.');
    return [[null, rank], [null], [dense_shape.ints()?.[0] ?? null], [count]];
  },
  compute({ indices, values, dense_shape, default_value }) {
    const [rowCount, ...others] = readShape(dense_shape);
    checkListable(rowCount, 'rows');
    const given = readIndices(indices, [rowCount]);
    const isEmpty = new Uint8Array(rowCount).fill(1);
    for (const [row] of given) isEmpty[row] = 0;
    const added = range(rowCount).flatMap((row) => (isEmpty[row] ? [[row, ...others.map(() => 0)]] : []));
    const all = [...given, ...added];
    const order = range(all.length).sort((a, b) => all[a][0] - all[b][0]);
    const destinations = new Float64Array(all.length);
    for (const [destination, source] of order.entries()) destinations[source] = destination;
    const sources = order.map((source) => Math.min(source, given.length));
    return [
      takeSlices(indexMatrix(all, indices.shape[1]), order),
      takeSlices(concatFlat([values, default_value]), sources),
      { dtype: 'bool', shape: [rowCount], data: isEmpty },
      intVectorOf(destinations.subarray(0, given.length)),
    ];
  },
  gradient(g, { outputs, upstream: [, dy] }) {
    const [values, default_value] = dy ? g.ops('SparseFillEmptyRowsGrad', [outputs[3], dy]) : [];
    return { values, default_value };
  },
});

export const SparseFillEmptyRowsGrad = defineOp('SparseFillEmptyRowsGrad', {
  inputs: { reverse_index_map: 'int64', grad_values: 'T' },
  outputs: { d_values: 'T', d_default_value: 'T' },
  attrs: { T: attr.type(NUMBERS) },
  shapes({ reverse_index_map, grad_values }) {
    requireRank(reverse_index_map, 1);
    requireRank(grad_values, 1);
    return [reverse_index_map.shape, []];
  },
  lower(p, { reverse_index_map: map, grad_values }) {
    p.checkIndices(map, grad_values.shape[0]);
    const ofDefaults = p.scatter('replace', grad_values, map, p.zeros(map.shape, grad_values.dtype));
    return [p.gather(grad_values, map, 0), p.sum(ofDefaults, [0])];
  },
  gradient(g, { inputs: { reverse_index_map: map, grad_values }, outputs, upstream }) {
    const [ofValues, ofDefault] = g.orZeros(upstream, outputs);
    const excess = g.op('UnsortedSegmentSum', [g.sub(ofValues, ofDefault), map, g.size(g.dim(grad_values, 0))]);
    return { grad_values: g.add(excess, ofDefault) };
  },
});

function product(sizes: readonly bigint[]): bigint {
  return sizes.reduce((total, size) => total * size, 1n);
}

/** `wanted` with its -1, if it has one, replaced by the size that gives it as many elements as `from` has. */
function resolvedShape(from: readonly bigint[], wanted: readonly bigint[]): bigint[] {
  const known = wanted.filter((size) => size !== -1n);
  const isSound = wanted.length - known.length <= 1 && [...from, ...known].every((size) => size >= 0n);
  const missing = product(known) > 0n ? product(from) / product(known) : -1n;
  const shape = wanted.map((size) => (size === -1n ? missing : size));
  if (isSound && !shape.includes(-1n) && product(shape) === product(from)) return shape;
  throw invalidArgument(`the shape [${from.join(', ')}] cannot become [${wanted.join(', ')}].`);
}

/** Counts in bigints, because hashed features make shapes of more than 2^53 elements. */
export const SparseReshape = defineOp('SparseReshape', {
  inputs: { input_indices: 'int64', input_shape: 'int64', new_shape: 'int64' },
  outputs: { output_indices: 'int64', output_shape: 'int64' },
  attrs: {},
  shapes({ input_indices, input_shape, new_shape }) {
    requireRank(new_shape, 1);
    return [[sparseSizes(input_indices, undefined, input_shape)[0], new_shape.shape[0]], new_shape.shape];
  },
  compute({ input_indices, input_shape, new_shape }) {
    const [coordinates, from, wanted] = [input_indices, input_shape, new_shape].map(({ data }) => [
      ...(data as BigInt64Array),
    ]);
    const to = resolvedShape(from, wanted);
    const [count, rank] = input_indices.shape;
    if (count > 0 && to.includes(0n)) throw invalidArgument(`a tensor with no elements cannot hold ${count} values.`);
    const strides = to.map((_, axis) => product(to.slice(axis + 1)));
    const reshaped = range(count).flatMap((row) => {
      let offset = from.reduce((outer, size, axis) => outer * size + coordinates[row * rank + axis], 0n);
      return strides.map((stride) => {
        const coordinate = offset / stride;
        offset %= stride;
        return coordinate;
      });
    });
    return [encodeNumbers(reshaped, 'int64', [count, to.length]), encodeNumbers(to, 'int64', [to.length])];
  },
  gradient: null,
});

export const SparseConcat = defineOp('SparseConcat', {
  inputs: {
    indices: { type: 'int64', count: 'N' },
    values: { type: 'T', count: 'N' },
    shapes: { type: 'int64', count: 'N' },
  },
  outputs: { output_indices: 'int64', output_values: 'T', output_shape: 'int64' },
  attrs: { concat_dim: attr.int(), N: attr.count(2), T: attr.type() },
  shapes({ indices, values, shapes }) {
    const sizes = indices.map((each, part) => sparseSizes(each, values[part], shapes[part]));
    const rank = sizes.reduce<Dim>((merged, [, each]) => mergeDim(merged, each, 'the ranks'), null);
    const count = sumOf(sizes.map(([each]) => each));
    return [[count, rank], [count], [rank]];
  },
  compute({ indices, values, shapes }, { concat_dim }) {
    const sizes = shapes.map((shape) => readShape(shape));
    const axis = normalizeAxis(concat_dim, sizes[0].length, 'concat_dim');
    const beside = (shape: Dims): Dims => shape.with(axis, null);
    let length = 0;
    const moved = indices.flatMap((each, part) => {
      mergeDims(beside(sizes[0]), beside(sizes[part]), 'the shapes');
      const start = length;
      length += sizes[part][axis];
      return readIndices(each, []).map((index) => index.with(axis, index[axis] + start));
    });
    return [...sorted(moved, sizes[0].length, concatFlat(values)), intVectorOf(sizes[0].with(axis, length))];
  },
  gradient: null,
});

/** The slice may reach beyond the tensor, and is then cut short. */
export const SparseSlice = defineOp('SparseSlice', {
  inputs: { indices: 'int64', values: 'T', shape: 'int64', start: 'int64', size: 'int64' },
  outputs: { output_indices: 'int64', output_values: 'T', output_shape: 'int64' },
  attrs: { T: attr.type() },
  shapes({ indices, values, shape, start, size }) {
    const [, rank] = sparseSizes(indices, values, shape);
    for (const bound of [start, size]) mergeDims(bound.shape, [rank], `the shapes of ${bound.name} and shape`);
    return [[null, rank], [null], [rank]];
  },
  compute({ indices, values, shape, start, size }) {
    const [starts, sizes] = [readShape(start, 'start'), readShape(size, 'size')];
    const shifted = readIndices(indices, []).map((index) => index.map((coordinate, axis) => coordinate - starts[axis]));
    const kept = range(shifted.length).filter((row) =>
      shifted[row].every((each, axis) => each >= 0 && each < sizes[axis]),
    );
    const cut = readShape(shape).map((whole, axis) => Math.max(0, Math.min(sizes[axis], whole - starts[axis])));
    return [takeSlices(indexMatrix(shifted, cut.length), kept), takeSlices(values, kept), intVectorOf(cut)];
  },
  gradient: (g, { inputs, upstream }) => ({
    values: valuesGradient(g, 'SparseSlice', Object.values(inputs), upstream[1]),
  }),
});
