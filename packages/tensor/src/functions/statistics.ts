// Reductions that are composed of others, and counting.

import type { DType } from '@haft/core';
import { areCompatible, formatShape, invalidArgument, isInteger } from '@haft/core/internal';
import { apply } from '../execution/dispatch.js';
import {
  integers,
  operand,
  operands,
  requireTensor,
  type Size,
  type TensorLike,
  unary,
} from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import { inFullPrecision } from '../support/floats.js';
import type { Tensor } from '../tensor.js';
import { zerosLike } from './create.js';
import { isFinite as isFiniteFloat, notEqual, where } from './logic.js';
import { maximum, squaredDifference } from './math.js';
import type { Axes, ReduceOptions } from './reduce.js';
import { shapeOf } from './shape.js';

/** `log(sum(exp(x)))` along the given axes, or of everything, without overflow or underflow. */
export function logSumExp<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'logSumExp');
  return inFullPrecision(x, 'logSumExp', (values) => {
    const largest = unary('StopGradient', values).max(axes, { keepDims: true });
    const shift = where(isFiniteFloat(largest), largest, 0);
    const shifted = values.sub(shift).exp().sum(axes, options).log();
    return shifted.add(shift.reshape(shapeOf(shifted)));
  });
}

/** The options of `variance` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** Is taken from the count that divides the squares. The default is 0, and 1 gives the unbiased estimate. */
  readonly correction?: number;
}

function varianceOf(x: Tensor, axes: Axes | undefined, { correction = 0, keepDims }: VarianceOptions): Tensor {
  const biased = squaredDifference(x, x.mean(axes, { keepDims: true })).mean(axes, { keepDims });
  if (correction === 0) return biased;
  const sizeOfAll = (of: Tensor): Tensor => apply('Size', [of], { out_type: 'int64' }).cast(x.dtype);
  const count = sizeOfAll(x).div(sizeOfAll(biased));
  return biased.mul(count.div(maximum(count.sub(correction), 0)));
}

/** The mean squared distance from the mean, along the given axes or of everything. */
export function variance<D extends DType>(x: Tensor<D>, axes?: Axes, options: VarianceOptions = {}): Tensor<D> {
  requireOptions(options, 'variance');
  return inFullPrecision(x, 'variance', (values) => varianceOf(values, axes, options));
}

/** The standard deviation: the square root of `variance`. */
export function std<D extends DType>(x: Tensor<D>, axes?: Axes, options: VarianceOptions = {}): Tensor<D> {
  requireOptions(options, 'std');
  return inFullPrecision(x, 'std', (values) => varianceOf(values, axes, options).sqrt());
}

/** How many elements are not zero, false or empty, along the given axes or overall. */
export function countNonzero(x: Tensor, axes?: Axes, options?: ReduceOptions): Tensor<'int32'> {
  requireOptions(options, 'countNonzero');
  return scope(() =>
    notEqual(x, zerosLike(requireTensor(x, 'countNonzero')))
      .cast('int32')
      .sum(axes, options),
  );
}

/** The options of `bincount`. */
export interface BincountOptions<D extends DType> {
  /** What each value adds to its bin, in place of 1. It has the shape of the values. */
  readonly weights?: Tensor<D>;
}

/** How often each of 0, 1, … `size - 1` occurs in an integer tensor. Larger values are dropped, and negative ones throw. */
export function bincount<D extends DType = 'int32'>(
  values: Tensor,
  size: Size,
  options: BincountOptions<D> = {},
): Tensor<D> {
  requireOptions(options, 'bincount');
  const { weights } = options;
  const op = 'DenseBincount';
  const { dtype, partialShape } = requireTensor(values, 'bincount');
  if (weights !== undefined && !areCompatible(requireTensor(weights, 'bincount').partialShape, partialShape)) {
    const shapes = [partialShape, weights.partialShape].map(formatShape).join(' and ');
    throw invalidArgument(`bincount: the shapes of the values and the weights differ: ${shapes}.`);
  }
  return scope(() => {
    const flat = (isInteger(dtype) ? values.cast('int64') : values).reshape([-1]);
    const count = typeof size === 'number' ? operand(size, op, 'int64') : requireTensor(size, op).cast('int64');
    return apply(op, [flat, count, weights?.reshape([-1]) ?? operand([], op, 'int32')]);
  });
}

/** Counts values into equal bins over `[low, high]`. Those outside count in the first or the last. */
export function histogram(values: Tensor, bins: Size, range: TensorLike): Tensor<'int32'> {
  const op = 'HistogramFixedWidth';
  return apply(op, [...operands([values, range], op), integers(bins, op)]);
}
