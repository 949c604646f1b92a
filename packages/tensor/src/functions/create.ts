// Making tensors.

import type { DType, Shape } from '@haft/core';
import type { Context } from '../execution/contexts.js';
import { apply } from '../execution/dispatch.js';
import { fromHost } from '../execution/host-transfer.js';
import {
  integers,
  operand,
  type ShapeLike,
  type Size,
  type TensorLike,
  unary,
  withIntegers,
} from '../execution/operands.js';
import { requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { fromValues } from '../values/from-values.js';
import type { DTypeOf, Scalar, TensorValues } from '../values/types.js';

/** The options of every function that makes a tensor from nothing. */
export interface CreateOptions<D extends DType = DType> {
  readonly dtype?: D;
  readonly context?: Context;
}

/** The options of `tensor`. */
export interface TensorOptions<D extends DType = DType> extends CreateOptions<D> {
  /** Lays the values out anew, in row-major order. */
  readonly shape?: Shape;
}

/**
 * Copies a value, nested arrays or a typed array into a tensor. Numbers are float32 and bigints int64 unless `dtype`
 * says otherwise, and a typed array keeps its dtype. A value that the dtype cannot hold throws.
 */
export function tensor<D extends DType>(
  values: TensorValues,
  options: TensorOptions<D> & { readonly dtype: D },
): Tensor<D>;
export function tensor<V extends TensorValues>(values: V, options?: Omit<TensorOptions, 'dtype'>): Tensor<DTypeOf<V>>;
export function tensor(values: TensorValues, options?: TensorOptions): Tensor;
export function tensor(values: TensorValues, options: TensorOptions = {}): Tensor {
  requireOptions(options, 'tensor');
  const { dtype, shape, context } = options;
  return fromHost(fromValues(values, 'tensor', dtype, shape), 'tensor', context);
}

/** A tensor in which every element is `value`. */
export function fill<D extends DType = 'float32'>(
  shape: ShapeLike,
  value: Scalar | Tensor<D>,
  options: CreateOptions<D> = {},
): Tensor<D> {
  requireOptions(options, 'fill');
  const { dtype, context } = options;
  return withIntegers(shape, 'Fill', (dims) =>
    apply('Fill', [dims, operand(value, 'Fill', dtype)], undefined, context),
  );
}

/** A tensor of zeros, float32 by default. */
export function zeros<D extends DType = 'float32'>(shape: ShapeLike, options: CreateOptions<D> = {}): Tensor<D> {
  requireOptions(options, 'zeros');
  return fill(shape, options.dtype === 'string' ? '' : 0, options);
}

/** A tensor of ones, float32 by default. */
export function ones<D extends DType = 'float32'>(shape: ShapeLike, options?: CreateOptions<D>): Tensor<D> {
  requireOptions(options, 'ones');
  return fill(shape, 1, options);
}

/** Zeros of the dtype and shape of `x`. */
export function zerosLike<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('ZerosLike', x);
}

/** Ones of the dtype and shape of `x`. */
export function onesLike<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('OnesLike', x);
}

/** The options of `range`. */
export interface RangeOptions<D extends DType> extends CreateOptions<D> {
  /** The default is 1. */
  readonly step?: Size;
}

/** `start`, `start + step`, … up to `stop`, which is left out. The dtype is that of a tensor among them, or float32. */
export function range<D extends DType = 'float32'>(start: Size, stop: Size, options: RangeOptions<D> = {}): Tensor<D> {
  requireOptions(options, 'range');
  const bounds = [start, stop, options.step ?? 1];
  const dtype = options.dtype ?? bounds.find((bound) => bound instanceof Tensor)?.dtype;
  const inputs = bounds.map((bound) => operand(bound, 'Range', dtype));
  return apply('Range', inputs, { Tidx: dtype }, options.context);
}

/** `count` evenly spaced floats, of which the first is `start` and the last `stop`. */
export function linspace<D extends DType = 'float32'>(
  start: number | Tensor<D>,
  stop: number | Tensor<D>,
  count: Size,
  options: CreateOptions<D> = {},
): Tensor<D> {
  requireOptions(options, 'linspace');
  const dtype = options.dtype ?? [start, stop].find((end) => end instanceof Tensor)?.dtype;
  const ends = [start, stop].map((end) => operand(end, 'LinSpace', dtype));
  return apply('LinSpace', [...ends, integers(count, 'LinSpace')], { T: dtype }, options.context);
}

/** Adds a last axis of size `depth` that is 1 at each index and 0 elsewhere. An index out of range gives only zeros. */
export function oneHot<D extends DType = 'float32'>(
  indices: TensorLike,
  depth: Size,
  options: CreateOptions<D> = {},
): Tensor<D> {
  requireOptions(options, 'oneHot');
  const { dtype, context } = options;
  const [on, off] = [1, 0].map((value) => operand(value, 'OneHot', dtype));
  return apply('OneHot', [integers(indices, 'OneHot'), integers(depth, 'OneHot'), on, off], undefined, context);
}
