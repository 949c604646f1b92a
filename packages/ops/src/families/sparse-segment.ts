// Segment reductions of rows that are picked by index, as in a bag of embeddings.

import type { Dims } from '@haft/core';
import {
  attr,
  type Dim,
  defineOp,
  FLOATS,
  type Handle,
  type Lowering,
  mergeDim,
  type Node,
  type OpBuilder,
  type OpDef,
  type Operand,
  REALS,
  requireMinRank,
  requireRank,
} from '../define/index.js';
import { checkSortedIds, segmentCount, segmentSizes } from './segment.js';

/** What a segment's sum is divided by: nothing, its size, or the root of its size. */
type Combiner = 'Sum' | 'Mean' | 'SqrtN';

/** Which row goes to which segment. */
interface Picks<T> {
  readonly indices: T;
  readonly segment_ids: T;
}

const pickInputs = { indices: 'Tidx', segment_ids: 'Tsegmentids' } as const;
const pickAttrs = { Tidx: attr.index('int32'), Tsegmentids: attr.index('int32') };

function withRowCount(rows: Operand, { indices, segment_ids }: Picks<Operand>, count: Dim): Dims {
  requireMinRank(rows, 1);
  requireRank(indices, 1);
  requireRank(segment_ids, 1);
  mergeDim(indices.shape[0], segment_ids.shape[0], 'the lengths of indices and segment_ids');
  return rows.shape.with(0, count);
}

function normalize(p: Lowering, combiner: Combiner, sums: Node, ids: Node): Node {
  if (combiner === 'Sum') return sums;
  const sizes = p.cast(p.max(segmentSizes(p, ids, sums.shape), 1), sums.dtype);
  return p.div(sums, combiner === 'Mean' ? sizes : p.sqrt(sizes));
}

function sumRows(p: Lowering, rows: Node, from: Node, to: Node, count: number): Node {
  return p.scatter('add', p.zeros(rows.shape.with(0, count), rows.dtype), to, p.gather(rows, from, 0));
}

function lowerForward(p: Lowering, combiner: Combiner, data: Node, picks: Picks<Node>, count: number): Node {
  const { indices, segment_ids } = picks;
  p.checkIndices(indices, data.shape[0]);
  checkSortedIds(p, segment_ids, count);
  return normalize(p, combiner, sumRows(p, data, indices, segment_ids, count), segment_ids);
}

function dataGradient(g: OpBuilder, combiner: Combiner, inputs: Picks<Handle> & { data: Handle }, dy: Handle): Handle {
  const { data, indices, segment_ids } = inputs;
  return g.op(`SparseSegment${combiner}Grad`, [dy, indices, segment_ids, g.size(g.dim(data, 0))]);
}

function sparseSegment(combiner: Combiner): OpDef {
  return defineOp(`SparseSegment${combiner}`, {
    inputs: { data: 'T', ...pickInputs },
    outputs: { output: 'T' },
    attrs: { T: attr.type(combiner === 'Sum' ? REALS : FLOATS), ...pickAttrs, sparse_gradient: attr.bool(false) },
    shapes: (inputs) => [withRowCount(inputs.data, inputs, null)],
    lower: (p, inputs) => [lowerForward(p, combiner, inputs.data, inputs, p.lengthToHold(inputs.segment_ids))],
    gradient: (g, { inputs, dy }) => ({ data: dataGradient(g, combiner, inputs, dy) }),
  });
}

function withNumSegments(combiner: Combiner): OpDef {
  return defineOp(`SparseSegment${combiner}WithNumSegments`, {
    inputs: { data: 'T', ...pickInputs, num_segments: 'Tnumsegments' },
    outputs: { output: 'T' },
    attrs: {
      T: attr.type(combiner === 'Sum' ? REALS : FLOATS),
      ...pickAttrs,
      Tnumsegments: attr.index('int32'),
      sparse_gradient: attr.bool(false),
    },
    shapes: (inputs) => [withRowCount(inputs.data, inputs, segmentCount(inputs.num_segments))],
    lower: (p, inputs, _, [shape]) => [lowerForward(p, combiner, inputs.data, inputs, shape[0])],
    gradient: (g, { inputs, dy }) => ({ data: dataGradient(g, combiner, inputs, dy) }),
  });
}

function lowerBackward(p: Lowering, combiner: Combiner, grad: Node, ids: Node, rows: Node, count: number): Node {
  p.checkIndices(ids, grad.shape[0], 'segment id');
  return sumRows(p, normalize(p, combiner, grad, ids), ids, rows, count);
}

function denseGrad(combiner: Combiner): OpDef {
  return defineOp(`SparseSegment${combiner}Grad`, {
    inputs: { grad: 'T', ...pickInputs, output_dim0: 'int32' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(FLOATS), ...pickAttrs },
    shapes: (inputs) => [withRowCount(inputs.grad, inputs, segmentCount(inputs.output_dim0))],
    lower(p, { grad, indices, segment_ids }, _, [[count]]) {
      p.checkIndices(indices, count);
      return [lowerBackward(p, combiner, grad, segment_ids, indices, count)];
    },
    gradient: (g, { inputs: { grad, indices, segment_ids }, dy }) => ({
      grad: g.op(`SparseSegment${combiner}WithNumSegments`, [dy, indices, segment_ids, g.size(g.dim(grad, 0))]),
    }),
  });
}

/** For each element of a vector, how many distinct values are smaller. */
function denseRanks(p: Lowering, values: Node): Node {
  const order = p.argSort(values, false);
  const sorted = p.gather(values, order, 0);
  const previous = p.gather(sorted, p.max(p.sub(p.iota(values.shape), 1), 0), 0);
  const isNew = p.cast(p.notEqual(sorted, previous), 'int32');
  const ranks = p.scan(isNew, 0, { combine: 'add', exclusive: false, reverse: false });
  return p.scatter('replace', ranks, order, ranks);
}

/** Gives only the rows of the gradient that some index names. */
function sparseGrad(combiner: Combiner): OpDef {
  return defineOp(`SparseSegment${combiner}GradV2`, {
    inputs: { grad: 'T', ...pickInputs, dense_output_dim0: 'int32' },
    outputs: { output: 'T', sorted_unique_indices: 'Tidx' },
    attrs: { T: attr.type(FLOATS), ...pickAttrs },
    shapes(inputs) {
      segmentCount(inputs.dense_output_dim0);
      return [withRowCount(inputs.grad, inputs, null), [null]];
    },
    lower(p, { grad, indices, segment_ids, dense_output_dim0 }) {
      p.checkIndices(indices, p.int(dense_output_dim0));
      const rows = denseRanks(p, indices);
      const count = p.lengthToHold(rows);
      const distinct = p.scatter('replace', p.zeros([count], indices.dtype), rows, indices);
      return [lowerBackward(p, combiner, grad, segment_ids, rows, count), distinct];
    },
  });
}

export const SparseSegmentSum = sparseSegment('Sum');
export const SparseSegmentMean = sparseSegment('Mean');
export const SparseSegmentSqrtN = sparseSegment('SqrtN');
export const SparseSegmentSumWithNumSegments = withNumSegments('Sum');
export const SparseSegmentMeanWithNumSegments = withNumSegments('Mean');
export const SparseSegmentSqrtNWithNumSegments = withNumSegments('SqrtN');
export const SparseSegmentSumGrad = denseGrad('Sum');
export const SparseSegmentMeanGrad = denseGrad('Mean');
export const SparseSegmentSqrtNGrad = denseGrad('SqrtN');
export const SparseSegmentSumGradV2 = sparseGrad('Sum');
export const SparseSegmentMeanGradV2 = sparseGrad('Mean');
export const SparseSegmentSqrtNGradV2 = sparseGrad('SqrtN');
