// Reductions and running totals.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { integers, operand, requireTensor, withIntegers } from '../execution/operands.js';
import { allAxes } from '../support/axes.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';

/** One axis or several. A negative one counts from the end. */
export type Axes = number | readonly number[];

/** The options that every reduction takes. */
export interface ReduceOptions {
  /** Keeps each reduced axis, with size 1, so that the result broadcasts against the input. */
  readonly keepDims?: boolean;
}

function reduce<D extends DType>(op: string, x: Tensor<D>, axes: Axes | undefined, options?: ReduceOptions): Tensor<D> {
  const listed = axes === undefined ? allAxes(requireTensor(x, op)) : [axes].flat();
  const attrs = options?.keepDims === undefined ? undefined : { keep_dims: options.keepDims };
  return withIntegers(listed, op, (indices) => apply(op, [operand(x, op), indices], attrs));
}

/** The sum along the given axes, or of everything. */
export function sum<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'sum');
  return reduce('Sum', x, axes, options);
}

/** The mean along the given axes, or of everything. That of integers is truncated. */
export function mean<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'mean');
  return reduce('Mean', x, axes, options);
}

/** The product along the given axes, or of everything. */
export function prod<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'prod');
  return reduce('Prod', x, axes, options);
}

/** The largest element along the given axes, or of all. NaN wins. */
export function max<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'max');
  return reduce('Max', x, axes, options);
}

/** The smallest element along the given axes, or of all. NaN wins. */
export function min<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'min');
  return reduce('Min', x, axes, options);
}

/** Whether every element is true, along the given axes or overall. */
export function all<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'all');
  return reduce('All', x, axes, options);
}

/** Whether some element is true, along the given axes or overall. */
export function any<D extends DType>(x: Tensor<D>, axes?: Axes, options?: ReduceOptions): Tensor<D> {
  requireOptions(options, 'any');
  return reduce('Any', x, axes, options);
}

/** The position of the largest element along an axis, by default the last. At a tie, the first. */
export function argMax(x: Tensor, axis = -1): Tensor<'int32'> {
  return apply('ArgMax', [operand(x, 'ArgMax'), integers(axis, 'ArgMax')], { output_type: 'int32' });
}

/** The position of the smallest element along an axis, by default the last. At a tie, the first. */
export function argMin(x: Tensor, axis = -1): Tensor<'int32'> {
  return apply('ArgMin', [operand(x, 'ArgMin'), integers(axis, 'ArgMin')], { output_type: 'int32' });
}

/** The options of `cumsum` and the other running totals. */
export interface ScanOptions {
  /** Leaves each element out of its own total. */
  readonly exclusive?: boolean;
  /** Runs from the end. */
  readonly reverse?: boolean;
}

function scan<D extends DType>(op: string, x: Tensor<D>, axis: number, { exclusive, reverse }: ScanOptions): Tensor<D> {
  return apply(op, [operand(x, op), integers(axis, op)], { exclusive, reverse });
}

/** Running sums along an axis, by default the first. */
export function cumsum<D extends DType>(x: Tensor<D>, axis = 0, options: ScanOptions = {}): Tensor<D> {
  requireOptions(options, 'cumsum');
  return scan('Cumsum', x, axis, options);
}

/** Running products along an axis, by default the first. */
export function cumprod<D extends DType>(x: Tensor<D>, axis = 0, options: ScanOptions = {}): Tensor<D> {
  requireOptions(options, 'cumprod');
  return scan('Cumprod', x, axis, options);
}

/** The logarithms of the running sums of `exp(x)`, without overflow or underflow. */
export function logCumsumExp<D extends DType>(x: Tensor<D>, axis = 0, options: ScanOptions = {}): Tensor<D> {
  requireOptions(options, 'logCumsumExp');
  return scan('CumulativeLogsumexp', x, axis, options);
}
