// Ranking, and searching in sorted values.

import type { Dims, DType } from '@haft/core';
import {
  attr,
  type Dim,
  defineOp,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDim,
  type Node,
  type OpBuilder,
  type OpDef,
  type Operand,
  REALS,
  requireMinRank,
  requireRank,
  singleInt,
} from '../define/index.js';
import { gatherGradient } from './gather.js';

const RANKS: readonly DType[] = ['int16', 'int32', 'int64'];

function topShapes(input: Operand, k: Dim): Dims[] {
  requireMinRank(input, 1);
  const size = input.shape.at(-1);
  if (k !== null && (k < 0 || k > (size ?? k))) {
    throw invalidArgument(`k is ${k}, but must be from 0 to the size of the last axis, ${size ?? '?'}.`);
  }
  return [input.shape.with(-1, k), input.shape.with(-1, k)];
}

/** The values and positions of ranks `first` up to `first + count` along the last axis. */
function ranked(p: Lowering, x: Node, first: number, count: number, descending: boolean): [Node, Node] {
  const last = x.shape.length - 1;
  const positions =
    first === 0 && count === 1 && descending
      ? p.reshape(p.argReduce('max', x, last), x.shape.with(last, 1))
      : p.sliceAxis(p.argSort(x, descending, first + count), last, first, count);
  return [p.gather(x, positions, last, last), positions];
}

function lowerTopK(p: Lowering, x: Node, k: number, indexType: DType): Node[] {
  const [values, positions] = ranked(p, x, 0, k, true);
  return [values, p.cast(positions, indexType)];
}

function topGradient(g: OpBuilder, input: Handle, indices: Handle, dy: Handle): Handle {
  const last = g.axis(-1, input);
  return gatherGradient(g, input, indices, last, last, dy);
}

/** At a tie, the lower index comes first. The result is always sorted. */
export const TopKV2 = defineOp('TopKV2', {
  inputs: { input: 'T', k: 'Tk' },
  outputs: { values: 'T', indices: 'index_type' },
  attrs: {
    sorted: attr.bool(true),
    T: attr.type(REALS),
    Tk: attr.type(RANKS, 'int32'),
    index_type: attr.type(RANKS, 'int32'),
  },
  shapes({ input, k }, { index_type }) {
    requireRank(k, 0);
    const size = input.shape.at(-1) ?? 0;
    if (index_type === 'int16' && size > 2 ** 15) throw invalidArgument(`int16 cannot index an axis of size ${size}.`);
    return topShapes(input, singleInt(k));
  },
  lower: (p, { input, k }, { index_type }) => lowerTopK(p, input, p.int(k), index_type),
  gradient: (g, { inputs: { input }, outputs, dy }) => ({ input: topGradient(g, input, outputs[1], dy) }),
});

export const TopK = defineOp('TopK', {
  inputs: { input: 'T' },
  outputs: { values: 'T', indices: 'int32' },
  attrs: { k: attr.count(0), sorted: attr.bool(true), T: attr.type(REALS) },
  shapes: ({ input }, { k }) => topShapes(input, k),
  lower: (p, { input }, { k }) => lowerTopK(p, input, k, 'int32'),
  gradient: (g, { inputs: { input }, outputs, dy }) => ({ input: topGradient(g, input, outputs[1], dy) }),
});

/** Elements that tie for the rank share its gradient. */
export const NthElement = defineOp('NthElement', {
  inputs: { input: 'T', n: 'int32' },
  outputs: { values: 'T' },
  attrs: { reverse: attr.bool(false), T: attr.type(REALS) },
  shapes({ input, n }) {
    requireMinRank(input, 1);
    requireRank(n, 0);
    const [rank, size] = [singleInt(n), input.shape.at(-1)];
    if (rank !== null && (rank < 0 || rank >= (size ?? Infinity))) {
      throw invalidArgument(`n ${rank} is not in [0, ${size ?? '?'}).`);
    }
    return [input.shape.slice(0, -1)];
  },
  lower: (p, { input, n }, { reverse }, [shape]) => [p.reshape(ranked(p, input, p.int(n), 1, reverse)[0], shape)],
  gradient(g, { inputs: { input }, y, dy }) {
    const isPicked = g.cast(g.op('Equal', [input, g.expandDims(y, -1)]), dy.dtype);
    return { input: g.mul(isPicked, g.div(g.expandDims(dy, -1), g.sum(isPicked, [-1], true))) };
  },
});

function batchShape(predictions: Operand, targets: Operand): Dims {
  requireRank(predictions, 2);
  requireRank(targets, 1);
  return [mergeDim(predictions.shape[0], targets.shape[0], 'the numbers of predictions and of targets')];
}

/** Ties all count. False for a target out of range, or a row that is not finite. */
function isInTop(p: Lowering, predictions: Node, targets: Node, k: Node): Node {
  const [rows, classes] = predictions.shape;
  const own = p.gather(predictions, p.reshape(targets, [rows, 1]), 1, 1);
  const ahead = p.sum(p.cast(p.greater(predictions, own), k.dtype), [1]);
  const isOrdinary = p.reduce('min', p.less(p.abs(predictions), Infinity), [1]);
  const isClass = p.and(p.greaterEqual(targets, 0), p.less(targets, classes));
  return p.and(p.and(isOrdinary, isClass), p.less(ahead, k));
}

export const InTopKV2 = defineOp('InTopKV2', {
  inputs: { predictions: 'float32', targets: 'T', k: 'T' },
  outputs: { precision: 'bool' },
  attrs: { T: attr.index('int32') },
  shapes({ predictions, targets, k }) {
    requireRank(k, 0);
    return [batchShape(predictions, targets)];
  },
  lower: (p, { predictions, targets, k }) => [isInTop(p, predictions, targets, k)],
  gradient: null,
});

export const InTopK = defineOp('InTopK', {
  inputs: { predictions: 'float32', targets: 'T' },
  outputs: { precision: 'bool' },
  attrs: { k: attr.int(), T: attr.index('int32') },
  shapes: ({ predictions, targets }) => [batchShape(predictions, targets)],
  lower: (p, { predictions, targets }, { k }) => [isInTop(p, predictions, targets, p.scalar(k, 'int64'))],
  gradient: null,
});

type Side = 'left' | 'right';

/** Bisects the last axis of `sorted` for all of `values` at once. Any axes before it are shared with `values`. */
function insertionPoints(p: Lowering, sorted: Node, values: Node, side: Side, dtype: DType): Node {
  const last = sorted.shape.length - 1;
  const size = sorted.shape[last];
  let passed = p.zeros(values.shape, dtype);
  for (let step = 2 ** Math.floor(Math.log2(size)); step >= 1; step /= 2) {
    const probe = p.add(passed, step - 1);
    const element = p.gather(sorted, probe, last, last);
    const isBeyond = side === 'left' ? p.less(element, values) : p.not(p.less(values, element));
    passed = p.select(p.and(p.less(probe, size), isBeyond), p.add(passed, step), passed);
  }
  return passed;
}

function bound(name: string, side: Side): OpDef {
  return defineOp(name, {
    inputs: { sorted_inputs: 'T', values: 'T' },
    outputs: { output: 'out_type' },
    attrs: { T: attr.type(REALS), out_type: attr.index('int32') },
    shapes({ sorted_inputs, values }) {
      requireRank(sorted_inputs, 2);
      requireRank(values, 2);
      return [[mergeDim(sorted_inputs.shape[0], values.shape[0], 'the numbers of rows'), values.shape[1]]];
    },
    lower: (p, { sorted_inputs, values }, { out_type }) => [insertionPoints(p, sorted_inputs, values, side, out_type)],
    gradient: null,
  });
}

export const LowerBound = bound('LowerBound', 'left');
export const UpperBound = bound('UpperBound', 'right');

/** A value on a boundary belongs to the bucket above it. */
export const Bucketize = defineOp('Bucketize', {
  inputs: { input: 'T' },
  outputs: { output: 'int32' },
  attrs: { T: attr.type(['int32', 'int64', 'float32', 'float64']), boundaries: attr.floats() },
  shapes({ input }, { boundaries }) {
    const late = boundaries.findIndex((boundary, index) => boundary < boundaries[index - 1]);
    if (late >= 0) {
      throw invalidArgument(`boundaries must be sorted, but ${boundaries[late]} follows ${boundaries[late - 1]}.`);
    }
    return [input.shape];
  },
  lower(p, { input }, { T, boundaries }) {
    const dtype = T === 'float64' ? T : 'float32';
    return [insertionPoints(p, p.vector(boundaries, dtype), p.cast(input, dtype), 'right', 'int32')];
  },
  gradient: null,
});
