// Reading and writing at coordinates, which the last axis of `indices` holds.

import type { Reduction } from '@haft/compiler/internal';
import type { Dims, DType, PartialShape, Shape } from '@haft/core';
import { denseStrides, elementCount, formatShape } from '@haft/core/internal';
import {
  attr,
  type Backward,
  DATA,
  defineOp,
  type Handle,
  type InputGradients,
  intVector,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  NUMBERS,
  type OpBuilder,
  type OpDef,
  type Operand,
  REALS,
  requireMinRank,
  requireRank,
  shapeFrom,
} from '../define/index.js';

/** Under `IGNORE`, a coordinate out of range reads zeros and writes nothing. */
export const badIndicesPolicy = attr.oneOf(['', 'DEFAULT', 'ERROR', 'IGNORE'], '');

const COORDINATES: readonly DType[] = ['int16', 'int32', 'int64'];

/** The shape of the slices that `indices` picks from a tensor of `shape`. */
export function pickedShape(shape: PartialShape, indices: Operand): PartialShape {
  requireMinRank(indices, 1);
  const depth = indices.shape[indices.shape.length - 1];
  if (shape === null || depth === null) return null;
  if (depth > shape.length) {
    throw invalidArgument(`each index has ${depth} coordinates, but the shape ${formatShape(shape)} has fewer axes.`);
  }
  return [...indices.shape.slice(0, -1), ...shape.slice(depth)];
}

export function checkUpdates(shape: PartialShape, indices: Operand, updates: Operand): void {
  const picked = pickedShape(shape, indices);
  if (picked !== null) mergeDims(updates.shape, picked, 'the shapes of updates and of what indices picks');
}

/** `x` with its indexed axes merged into one, and the position along it of each index, or -1. */
export function flatten(p: Lowering, x: Node, indices: Node, policy: string): [rows: Node, positions: Node] {
  const last = indices.shape.length - 1;
  const sizes = x.shape.slice(0, indices.shape[last]);
  const wide = p.cast(indices, 'int64');
  const isOutside = p.or(p.less(wide, 0), p.greaterEqual(wide, p.vector(sizes, 'int64')));
  const rows = p.reshape(x, [elementCount(sizes), ...x.shape.slice(sizes.length)]);
  const positions = p.sum(p.mul(wide, p.vector(denseStrides(sizes), 'int64')), [last]);
  if (policy === 'IGNORE') return [rows, p.select(p.reduce('max', isOutside, [last]), -1, positions)];
  p.check(isOutside, `the coordinate {} lies outside the shape ${formatShape(x.shape)}.`, wide);
  return [rows, positions];
}

export function gatherNd(p: Lowering, x: Node, indices: Node, policy = ''): Node {
  return p.gather(...flatten(p, x, indices, policy), 0);
}

export function scatterNd(
  p: Lowering,
  combine: Reduction | 'replace',
  base: Node,
  indices: Node,
  updates: Node,
  policy = '',
): Node {
  const [rows, positions] = flatten(p, base, indices, policy);
  const how = base.dtype === 'bool' && combine === 'add' ? 'max' : combine;
  return p.reshape(p.scatter(how, rows, positions, updates), base.shape);
}

export const GatherNd = defineOp('GatherNd', {
  inputs: { params: 'Tparams', indices: 'Tindices' },
  outputs: { output: 'Tparams' },
  attrs: { Tparams: attr.type(), Tindices: attr.type(COORDINATES), bad_indices_policy: badIndicesPolicy },
  shapes: ({ params, indices }) => [pickedShape(params.shape, indices)],
  keepsHalves: true,
  lower: (p, { params, indices }, { bad_indices_policy }) => [gatherNd(p, params, indices, bad_indices_policy)],
  gradient: (g, { inputs: { params, indices }, attrs: { bad_indices_policy }, dy }) => ({
    params: g.op('ScatterNd', [g.cast(indices, 'int64'), dy, g.shape(params, 'int64')], { bad_indices_policy }),
  }),
});

/** Updates to one place add up. */
export const ScatterNd = defineOp('ScatterNd', {
  inputs: { indices: 'Tindices', updates: 'T', shape: 'Tindices' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tindices: attr.type(COORDINATES), bad_indices_policy: badIndicesPolicy },
  shapes({ indices, updates, shape: given }) {
    const shape = shapeFrom(given);
    checkUpdates(shape, indices, updates);
    return [shape];
  },
  lower(p, { indices, updates }, { T, bad_indices_policy }, [shape]) {
    const combine = NUMBERS.includes(T) || T === 'bool' ? 'add' : 'replace';
    return [scatterNd(p, combine, p.zeros(shape, updates.dtype), indices, updates, bad_indices_policy)];
  },
  gradient: (g, { inputs: { indices }, attrs: { bad_indices_policy }, dy }) => ({
    updates: g.op('GatherNd', [dy, indices], { bad_indices_policy }),
  }),
});

const scatterInputs = { tensor: 'T', indices: 'Tindices', updates: 'T' } as const;

/** A tensor scatter as its gradient sees it, with ways to read and write at the same indices. */
interface Scattered extends Pick<Backward<typeof scatterInputs, Record<never, never>>, 'inputs' | 'y' | 'dy'> {
  read(x: Handle): Handle;
  write(op: string, x: Handle, updates: Handle): Handle;
}

function tensorScatter(
  name: string,
  dtypes: readonly DType[],
  combine: Reduction | 'replace' | 'sub',
  gradient: (g: OpBuilder, scattered: Scattered) => InputGradients<typeof scatterInputs>,
): OpDef {
  return defineOp(name, {
    inputs: scatterInputs,
    outputs: { output: 'T' },
    attrs: {
      T: attr.type(dtypes),
      Tindices: attr.type([...COORDINATES, 'uint16']),
      bad_indices_policy: badIndicesPolicy,
    },
    shapes({ tensor, indices, updates }) {
      checkUpdates(tensor.shape, indices, updates);
      return [tensor.shape];
    },
    keepsHalves: combine === 'replace',
    lower: (p, { tensor, indices, updates }, { bad_indices_policy }) => [
      combine === 'sub'
        ? scatterNd(p, 'add', tensor, indices, p.sub(0, updates), bad_indices_policy)
        : scatterNd(p, combine, tensor, indices, updates, bad_indices_policy),
    ],
    gradient(g, { inputs, attrs: { bad_indices_policy }, y, dy }) {
      const indices = inputs.indices.dtype === 'uint16' ? g.cast(inputs.indices, 'int32') : inputs.indices;
      const read = (x: Handle): Handle => g.op('GatherNd', [x, indices], { bad_indices_policy });
      const write: Scattered['write'] = (op, x, updates) => g.op(op, [x, indices, updates], { bad_indices_policy });
      return gradient(g, { inputs, y, dy, read, write });
    },
  });
}

export const TensorScatterUpdate = tensorScatter(
  'TensorScatterUpdate',
  DATA,
  'replace',
  (g, { inputs, dy, read, write }) => ({
    tensor: () => write('TensorScatterUpdate', dy, g.zerosLike(inputs.updates)),
    updates: () => read(dy),
  }),
);

export const TensorScatterAdd = tensorScatter('TensorScatterAdd', [...NUMBERS, 'bool'], 'add', (_, { dy, read }) => ({
  tensor: dy,
  updates: () => read(dy),
}));

export const TensorScatterSub = tensorScatter('TensorScatterSub', NUMBERS, 'sub', (g, { dy, read }) => ({
  tensor: dy,
  updates: () => g.neg(read(dy)),
}));

/** Values that tie for the extreme share its gradient. */
function extremeGradient(
  g: OpBuilder,
  { inputs: { tensor, updates }, y, dy, read, write }: Scattered,
): InputGradients<typeof scatterInputs> {
  const tensorWins = g.cast(g.op('Equal', [tensor, y]), dy.dtype);
  const updateWins = g.cast(g.op('Equal', [updates, read(y)]), dy.dtype);
  const share = g.div(dy, write('TensorScatterAdd', tensorWins, updateWins));
  return { tensor: () => g.mul(share, tensorWins), updates: () => g.mul(read(share), updateWins) };
}

export const TensorScatterMax = tensorScatter('TensorScatterMax', [...REALS, 'bool'], 'max', extremeGradient);
export const TensorScatterMin = tensorScatter('TensorScatterMin', [...REALS, 'bool'], 'min', extremeGradient);

/** A scalar is one index, and a vector is a list of them, into a vector. */
function asIndexMatrix<S extends Dims | Shape>(shape: S): [S[number] | 1, S[number] | 1] {
  return [shape.length > 0 ? shape[0] : 1, shape.length > 1 ? shape[1] : 1];
}

export const SparseToDense = defineOp('SparseToDense', {
  inputs: { sparse_indices: 'Tindices', output_shape: 'Tindices', sparse_values: 'T', default_value: 'T' },
  outputs: { dense: 'T' },
  attrs: { validate_indices: attr.bool(true), T: attr.type(), Tindices: attr.index() },
  shapes({ sparse_indices, output_shape, sparse_values, default_value }) {
    if (sparse_indices.shape.length > 2) requireRank(sparse_indices, 2);
    requireRank(output_shape, 1);
    requireRank(default_value, 0);
    const [count, depth] = asIndexMatrix(sparse_indices.shape);
    mergeDim(depth, output_shape.shape[0], 'the number of coordinates in an index and the length of output_shape');
    if (sparse_values.shape.length > 0) mergeDims(sparse_values.shape, [count], 'the counts of values and of indices');
    return [shapeFrom(output_shape)];
  },
  keepsHalves: true,
  lower(p, { sparse_indices, sparse_values, default_value }, { validate_indices }, [shape]) {
    const [count, depth] = asIndexMatrix(sparse_indices.shape);
    const indices = p.reshape(sparse_indices, [count, depth]);
    const [base, positions] = flatten(p, p.broadcastTo(default_value, shape), indices, '');
    if (validate_indices && count > 1) {
      const isLate = p.lessEqual(p.sliceAxis(positions, 0, 1, count - 1), p.sliceAxis(positions, 0, 0, count - 1));
      p.check(isLate, 'sparse_indices[{}] is out of order or repeated.', p.add(p.iota([count - 1]), 1));
    }
    return [p.reshape(p.scatter('replace', base, positions, p.broadcastTo(sparse_values, [count])), shape)];
  },
  gradient(g, { inputs: { sparse_indices, sparse_values, default_value }, dy }) {
    const picked = g.op('GatherNd', [dy, g.reshape(sparse_indices, [-1, g.rank(dy)])]);
    const total = (x: Handle): Handle => g.sum(g.reshape(x, [-1]), [0]);
    return {
      sparse_values: () => g.sumTo(picked, sparse_values),
      default_value: () => g.reshapeLike(g.sub(total(dy), total(picked)), default_value),
    };
  },
});

/** Turns flat positions into coordinates, a row for each axis. */
export const UnravelIndex = defineOp('UnravelIndex', {
  inputs: { indices: 'Tidx', dims: 'Tidx' },
  outputs: { output: 'Tidx' },
  attrs: { Tidx: attr.index('int32') },
  shapes({ indices, dims }) {
    if (indices.shape.length > 1) requireRank(indices, 1);
    requireRank(dims, 1);
    const sizes = intVector(dims);
    if (sizes?.some((size) => size !== null && size < 1)) {
      throw invalidArgument(`dims must be positive, but is ${formatShape(sizes)}.`);
    }
    return [[dims.shape[0], ...indices.shape]];
  },
  lower(p, { indices, dims }, { Tidx }) {
    const sizes = p.ints(dims);
    if (elementCount(sizes) > Number.MAX_SAFE_INTEGER) {
      throw invalidArgument(`dims ${formatShape(sizes)} has too many elements to count.`);
    }
    p.checkIndices(indices, elementCount(sizes));
    const column = (values: readonly number[]): Node =>
      p.reshape(p.vector(values, 'int64'), [sizes.length, ...indices.shape.map(() => 1)]);
    return [p.cast(p.binary('rem', p.div(p.cast(indices, 'int64'), column(denseStrides(sizes))), column(sizes)), Tidx)];
  },
  gradient: null,
});
