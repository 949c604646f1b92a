// Counting values into bins.

import type { DType, Shape } from '@haft/core';
import {
  attr,
  defineOp,
  invalidArgument,
  type Lowering,
  mergeDims,
  type Node,
  type Operand,
  productOf,
  requireRank,
  singleInt,
} from '../define/index.js';
import { segmentCount } from './segment.js';

export const COUNTS: readonly DType[] = ['int32', 'int64', 'float32', 'float64'];

/** Empty weights stand for ones. */
export function checkWeights(values: Operand, weights: Operand): void {
  if (productOf(weights.shape)) mergeDims(values.shape, weights.shape, `the shapes of ${values.name} and weights`);
}

/** A value beyond the last bin is dropped. A `shape` of two axes has a histogram for each row. */
export function countInto(p: Lowering, shape: Shape, values: Node, weights: Node, isBinary = false): Node {
  p.check(p.less(values, 0), 'the value {} is negative.', values);
  const amounts = isBinary || weights.shape.includes(0) ? p.full(values.shape, 1, weights.dtype) : weights;
  return p.scatter(isBinary ? 'replace' : 'add', p.zeros(shape, weights.dtype), values, amounts, shape.length - 1);
}

export const Bincount = defineOp('Bincount', {
  inputs: { arr: 'int32', size: 'int32', weights: 'T' },
  outputs: { bins: 'T' },
  attrs: { T: attr.type(COUNTS) },
  shapes({ arr, size, weights }) {
    requireRank(size, 0);
    checkWeights(arr, weights);
    return [[segmentCount(size)]];
  },
  lower: (p, { arr, weights }, _, [shape]) => [countInto(p, shape, arr, weights)],
});

export const DenseBincount = defineOp('DenseBincount', {
  inputs: { input: 'Tidx', size: 'Tidx', weights: 'T' },
  outputs: { output: 'T' },
  attrs: { Tidx: attr.index(), T: attr.type(COUNTS), binary_output: attr.bool(false) },
  shapes({ input, size, weights }) {
    if (input.shape.length > 2) requireRank(input, 2);
    requireRank(size, 0);
    checkWeights(input, weights);
    return [[...input.shape.slice(0, -1), segmentCount(size)]];
  },
  lower: (p, { input, weights }, { binary_output }, [shape]) => [countInto(p, shape, input, weights, binary_output)],
});

/** Values outside the range count in the first or the last bin. */
export const HistogramFixedWidth = defineOp('HistogramFixedWidth', {
  inputs: { values: 'T', value_range: 'T', nbins: 'int32' },
  outputs: { out: 'dtype' },
  attrs: { T: attr.type(COUNTS), dtype: attr.index('int32') },
  shapes({ value_range, nbins }) {
    mergeDims(value_range.shape, [2], 'value_range is a pair, but its shape and that');
    requireRank(nbins, 0);
    const count = singleInt(nbins);
    if (count !== null && count < 1) throw invalidArgument(`nbins must be positive, but is ${count}.`);
    return [[count]];
  },
  lower(p, { values, value_range }, { dtype }, [[count]]) {
    const [low, high] = [0, 1].map((index) => p.reshape(p.sliceAxis(value_range, 0, index, 1), []));
    p.check(p.not(p.less(low, high)), 'the start of value_range must be below its end.');
    p.check(p.isNan(values), 'a value is NaN.');
    const fromLow = (x: Node): Node => p.cast(p.sub(x, low), 'float64');
    const bins = p.min(p.div(fromLow(p.max(values, low)), p.div(fromLow(high), count)), count - 1);
    return [p.scatter('add', p.zeros([count], dtype), p.cast(bins, 'int32'), p.full(values.shape, 1, dtype))];
  },
  gradient: null,
});
