// Reductions of the slices that share a label.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { integers, operand, type Size, type TensorLike } from '../execution/operands.js';
import { inFullPrecision } from '../support/floats.js';
import type { Tensor } from '../tensor.js';
import { fill } from './create.js';
import { divNoNan } from './math.js';
import { shapeOf } from './shape.js';

function reduceSegments<D extends DType>(op: string, data: Tensor<D>, ids: TensorLike, count: Size): Tensor<D> {
  return apply(op, [operand(data, op), integers(ids, op), integers(count, op)]);
}

/**
 * Row `i` of the `count` in the result is the sum of the slices of `data` whose id is `i`. The ids label the leading axes
 * of `data`, in any order. A slice whose id is negative is dropped.
 */
export function segmentSum<D extends DType>(data: Tensor<D>, ids: TensorLike, count: Size): Tensor<D> {
  return reduceSegments('UnsortedSegmentSum', data, ids, count);
}

/** As `segmentSum`, for the mean of floats. A segment with no slices is 0. */
export function segmentMean<D extends DType>(data: Tensor<D>, ids: TensorLike, count: Size): Tensor<D> {
  return inFullPrecision(data, 'segmentMean', (values) => {
    const sizes = segmentSum(fill(shapeOf(values), 1, { dtype: 'int32' }), ids, count);
    return divNoNan(segmentSum(values, ids, count), sizes.cast(values.dtype));
  });
}

/** As `segmentSum`, for the product. */
export function segmentProd<D extends DType>(data: Tensor<D>, ids: TensorLike, count: Size): Tensor<D> {
  return reduceSegments('UnsortedSegmentProd', data, ids, count);
}

/** As `segmentSum`, for the largest element. A segment with no slices has the lowest finite value. */
export function segmentMax<D extends DType>(data: Tensor<D>, ids: TensorLike, count: Size): Tensor<D> {
  return reduceSegments('UnsortedSegmentMax', data, ids, count);
}

/** As `segmentSum`, for the smallest element. A segment with no slices has the highest finite value. */
export function segmentMin<D extends DType>(data: Tensor<D>, ids: TensorLike, count: Size): Tensor<D> {
  return reduceSegments('UnsortedSegmentMin', data, ids, count);
}
