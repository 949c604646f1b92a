// Shifting and scaling to a mean of 0 and a variance of 1.

import type { DType } from '@haft/core';
import { invalidArgument, isFloat, isHalf } from '@haft/core/internal';
import { requireTensor } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { axisOf } from '../support/axes.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';
import { rsqrt, squaredDifference } from './math.js';
import { type Axes, mean } from './reduce.js';

/** The options that the normalisations share. */
export interface NormOptions {
  /** Multiplies the normalised values. */
  readonly scale?: Tensor;
  /** Is added last. */
  readonly offset?: Tensor;
  /** Is added to the variance. The default is 0.001, as in Keras. */
  readonly epsilon?: number;
}

/** The options of `layerNorm`. */
export interface LayerNormOptions extends NormOptions {
  /** The axes to normalise over. The default is the last. */
  readonly axes?: Axes;
}

/** The options of `batchNorm`. */
export interface BatchNormOptions extends NormOptions {
  /** For inference. The default is the batch's own, as in training. */
  readonly mean?: Tensor;
  /** For inference. The default is the batch's own, as in training. */
  readonly variance?: Tensor;
  /** The axis of the channels. The default is the last. */
  readonly axis?: number;
}

/** Half floats are normalised in float32, and may have parameters of either dtype. */
function widened(x: Tensor, name: string): Tensor {
  if (!isFloat(requireTensor(x, name).dtype)) throw invalidArgument(`${name}: expected floats, not ${x.dtype}.`);
  return isHalf(x.dtype) ? x.cast('float32') : x;
}

function normalize<D extends DType>(
  x: Tensor<D>,
  axes: Axes,
  options: BatchNormOptions,
  name: string,
  fit: (parameter: Tensor) => Tensor = (each) => each,
): Tensor<D> {
  return scope(() => {
    const values = widened(x, name);
    const given = [options.mean, options.variance, options.scale, options.offset];
    const [givenMean, givenVariance, scale, offset] = given.map((each) =>
      each == null ? undefined : fit(widened(each, name)),
    );
    const center = givenMean ?? mean(values, axes, { keepDims: true });
    const variance = givenVariance ?? mean(squaredDifference(values, center), axes, { keepDims: true });
    let result = values.sub(center).mul(rsqrt(variance.add(options.epsilon ?? 1e-3)));
    if (scale !== undefined) result = result.mul(scale);
    if (offset !== undefined) result = result.add(offset);
    return result.cast(x.dtype);
  });
}

/** Normalises each example over its features. `scale` and `offset` broadcast against `x`. */
export function layerNorm<D extends DType>(x: Tensor<D>, options: LayerNormOptions = {}): Tensor<D> {
  requireOptions(options, 'layerNorm');
  const { axes = -1, scale, offset, epsilon } = options;
  return normalize(x, axes, { scale, offset, epsilon }, 'layerNorm');
}

/** Normalises each channel over all other axes. The tensors among the options have an element for each channel. */
export function batchNorm<D extends DType>(x: Tensor<D>, options: BatchNormOptions = {}): Tensor<D> {
  requireOptions(options, 'batchNorm');
  const channels = axisOf(requireTensor(x, 'batchNorm'), options.axis ?? -1, 'batchNorm');
  const others = [...new Array(x.rank).keys()].toSpliced(channels, 1);
  const shape = [x.partialShape?.[channels] ?? -1, ...others.slice(channels).map(() => 1)];
  return normalize(x, others, options, 'batchNorm', (parameter) => parameter.reshape(shape));
}
