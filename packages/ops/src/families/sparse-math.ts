// Arithmetic on sparse and ragged tensors whose results are dense.

import type { Shape } from '@haft/core';
import { elementCount, isComplex } from '@haft/core/internal';
import {
  attr,
  defineOp,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDim,
  type Node,
  NUMBERS,
  requireRank,
  shapeFrom,
} from '../define/index.js';
import { COUNTS, checkWeights, countInto } from './histogram.js';
import { segmentCount } from './segment.js';
import { sparseSizes } from './sparse.js';

function column(p: Lowering, indices: Node, axis: number): Node {
  return p.reshape(p.sliceAxis(indices, 1, axis, 1), [indices.shape[0]]);
}

export const SparseTensorDenseMatMul = defineOp('SparseTensorDenseMatMul', {
  inputs: { a_indices: 'Tindices', a_values: 'T', a_shape: 'int64', b: 'T' },
  outputs: { product: 'T' },
  attrs: {
    T: attr.type(NUMBERS),
    Tindices: attr.index('int64'),
    adjoint_a: attr.bool(false),
    adjoint_b: attr.bool(false),
  },
  shapes({ a_indices, a_values, a_shape, b }, { adjoint_a, adjoint_b }) {
    mergeDim(sparseSizes(a_indices, a_values, a_shape)[1], 2, 'the ranks of a and of a matrix');
    requireRank(b, 2);
    const sizes = shapeFrom(a_shape) ?? [null, null];
    const [rows, inner] = adjoint_a ? sizes.toReversed() : sizes;
    const [innerOfB, columns] = adjoint_b ? b.shape.toReversed() : b.shape;
    mergeDim(inner, innerOfB, 'the inner sizes');
    return [[rows, columns]];
  },
  lower(p, { a_indices, a_values, b }, { T, adjoint_a, adjoint_b }, [shape]) {
    const [rows, inner] = (adjoint_a ? [1, 0] : [0, 1]).map((axis) => column(p, a_indices, axis));
    p.checkIndices(rows, shape[0]);
    p.checkIndices(inner, b.shape[adjoint_b ? 1 : 0]);
    const conjugated = (x: Node, isAdjoint: boolean): Node => (isAdjoint && isComplex(T) ? p.conj(x) : x);
    const picked = adjoint_b ? p.transpose(p.gather(b, inner, 1), [1, 0]) : p.gather(b, inner, 0);
    const weights = p.reshape(conjugated(a_values, adjoint_a), [a_values.shape[0], 1]);
    return [p.scatter('add', p.zeros(shape, b.dtype), rows, p.mul(weights, conjugated(picked, adjoint_b)))];
  },
  gradient(g, { inputs: { a_indices, a_values, a_shape, b }, attrs: { adjoint_a, adjoint_b }, dy }) {
    const adjointIfB = (x: Handle): Handle => (adjoint_b ? g.conj(g.transpose(x, [1, 0])) : x);
    const rowsAt = (x: Handle, axis: number): Handle =>
      g.op('GatherV2', [x, g.op('GatherV2', [a_indices, g.size(adjoint_a ? 1 - axis : axis), g.size(1)]), g.size(0)]);
    return {
      a_values() {
        const sums = g.sum(g.mul(rowsAt(dy, 0), g.conj(rowsAt(adjointIfB(b), 1))), [1]);
        return adjoint_a ? g.conj(sums) : sums;
      },
      b: () =>
        adjointIfB(g.op('SparseTensorDenseMatMul', [a_indices, a_values, a_shape, dy], { adjoint_a: !adjoint_a })),
    };
  },
});

const BINCOUNT_ATTRS = { Tidx: attr.index(), T: attr.type(COUNTS), binary_output: attr.bool(false) };

/** Counts each value in the histogram of its row. */
function countByRow(p: Lowering, shape: Shape, rows: Node, values: Node, weights: Node, isBinary: boolean): Node {
  const [size, total] = [shape[1], elementCount(shape)];
  const bins = p.cast(values, 'int64');
  // A value outside the bins must stay outside them, and not land in another row.
  const places = p.select(p.less(bins, 0), bins, p.select(p.less(bins, size), p.add(p.mul(rows, size), bins), total));
  return p.reshape(countInto(p, [total], places, weights, isBinary), shape);
}

export const SparseBincount = defineOp('SparseBincount', {
  inputs: { indices: 'int64', values: 'Tidx', dense_shape: 'int64', size: 'Tidx', weights: 'T' },
  outputs: { output: 'T' },
  attrs: BINCOUNT_ATTRS,
  shapes({ indices, values, dense_shape, size, weights }) {
    const [, rank] = sparseSizes(indices, values, dense_shape);
    if (rank === 0) throw invalidArgument('dense_shape must not be empty.');
    requireRank(size, 0);
    checkWeights(values, weights);
    if (rank === null) return [null];
    return [rank === 1 ? [segmentCount(size)] : [shapeFrom(dense_shape)?.[0] ?? null, segmentCount(size)]];
  },
  lower(p, { indices, values, weights }, { binary_output }, [shape]) {
    if (shape.length === 1) return [countInto(p, shape, values, weights, binary_output)];
    const rows = column(p, indices, 0);
    p.checkIndices(rows, shape[0], 'row');
    return [countByRow(p, shape, rows, values, weights, binary_output)];
  },
});

export const RaggedBincount = defineOp('RaggedBincount', {
  inputs: { splits: 'int64', values: 'Tidx', size: 'Tidx', weights: 'T' },
  outputs: { output: 'T' },
  attrs: BINCOUNT_ATTRS,
  shapes({ splits, values, size, weights }) {
    requireRank(splits, 1);
    requireRank(size, 0);
    checkWeights(values, weights);
    if (splits.shape[0] === 0) throw invalidArgument('splits must not be empty.');
    return [[splits.shape[0] && splits.shape[0] - 1, segmentCount(size)]];
  },
  lower(p, { splits, values, weights }, { binary_output }, [shape]) {
    const count = elementCount(values.shape);
    const [starts, ends] = [0, 1].map((first) => p.sliceAxis(splits, 0, first, shape[0]));
    const [first, last] = [0, shape[0]].map((position) => p.sliceAxis(splits, 0, position, 1));
    p.check(p.notEqual(first, 0), 'splits must start with 0, not {}.', first);
    p.check(p.notEqual(last, count), `splits must end with the number of values, ${count}, not {}.`, last);
    p.check(p.less(ends, starts), 'splits must be sorted, but falls to {}.', ends);
    // A value's row is the number of rows that end at or before it.
    const endings = p.scatter('add', p.zeros([count], 'int64'), ends, p.full(ends.shape, 1, 'int64'));
    const rows = p.scan(endings, 0, { combine: 'add', exclusive: false, reverse: false });
    return [countByRow(p, shape, p.reshape(rows, values.shape), values, weights, binary_output)];
  },
});
