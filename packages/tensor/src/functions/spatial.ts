// Convolution and pooling. Axes are [batch, …spatial, channels], with one, two or three spatial ones.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { integers, operand, operands, type Size } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireList, requireOptions } from '../support/checks.js';
import {
  acrossImage,
  asImage,
  asPlanar,
  convAttrs,
  paddingAttrs,
  transposedSize,
  withRank,
} from '../support/window-attrs.js';
import type { Tensor } from '../tensor.js';
import { pad, sizeOf, squeeze } from './shape.js';

/** One number for every spatial axis, or one for each. */
export type PerAxis = number | readonly number[];

/** How a convolution moves over its input. */
export interface ConvOptions {
  /** The default is 1. */
  readonly strides?: PerAxis;
  /** `'valid'` (the default) adds none, `'same'` keeps the size at stride 1, and pairs give each axis's amounts. */
  readonly padding?: 'valid' | 'same' | readonly (readonly [number, number])[];
  /** The spacing of the filter's taps. The default is 1. */
  readonly dilations?: PerAxis;
}

/** The options of `conv2dTranspose`. */
export interface ConvTransposeOptions extends ConvOptions {
  /** The result's height and width. With strides, several sizes convolve to the same one; the default is Keras's. */
  readonly outputSize?: readonly [Size, Size];
}

/** The window of a pooling, and how it moves. */
export interface PoolOptions {
  readonly size: PerAxis;
  /** The default is `size`, so that windows do not overlap. */
  readonly strides?: PerAxis;
  readonly padding?: 'valid' | 'same';
}

function pool<D extends DType>(op: string, x: Tensor<D>, options: PoolOptions, spatialRank: number): Tensor<D> {
  const { size, strides = size, padding } = options ?? {};
  const window = { ksize: acrossImage(size, spatialRank), strides: acrossImage(strides, spatialRank) };
  return apply(op, [operand(x, op)], { ...window, ...paddingAttrs(padding, op) });
}

function poolSequence<D extends DType>(op: string, x: Tensor<D>, options: PoolOptions, name: string): Tensor<D> {
  const { size, strides = size, padding } = options ?? {};
  const planar = { size: asPlanar(size), strides: asPlanar(strides), padding };
  return scope(() => squeeze(pool(op, asImage(x, 1, name), planar, 2), 1));
}

/** Slides a filter of shape `[width, in, out]` along sequences. `'causal'` padding keeps the future out of each step. */
export function conv1d<D extends DType>(
  x: Tensor<D>,
  filter: Tensor<D>,
  options: Omit<ConvOptions, 'padding'> & { readonly padding?: ConvOptions['padding'] | 'causal' } = {},
): Tensor<D> {
  requireOptions(options, 'conv1d');
  const [strides, dilations] = [options.strides ?? 1, options.dilations ?? 1].map(asPlanar);
  return scope(() => {
    const [image, taps] = [asImage(x, 1, 'conv1d'), asImage(filter, 0, 'conv1d')];
    const given = options.padding === 'causal' ? [[(taps.shape[1] - 1) * dilations[1], 0] as const] : options.padding;
    const padding = Array.isArray(given) ? [[0, 0], ...given] : given;
    return squeeze(conv2d(image, taps, { strides, dilations, padding }), 1);
  });
}

/** Slides a filter of shape `[height, width, in, out]`. If `in` divides the image's channels, they form groups. */
export function conv2d<D extends DType>(x: Tensor<D>, filter: Tensor<D>, options: ConvOptions = {}): Tensor<D> {
  requireOptions(options, 'conv2d');
  return apply('Conv2D', operands([x, filter], 'Conv2D'), convAttrs(options, 2, 'Conv2D'));
}

/** Slides a filter of shape `[depth, height, width, in, out]` over volumes. */
export function conv3d<D extends DType>(x: Tensor<D>, filter: Tensor<D>, options: ConvOptions = {}): Tensor<D> {
  requireOptions(options, 'conv3d');
  const { padding } = options;
  if (!Array.isArray(padding)) return apply('Conv3D', operands([x, filter], 'Conv3D'), convAttrs(options, 3, 'Conv3D'));
  return scope(() => conv3d(pad(x, [[0, 0], ...padding, [0, 0]]), filter, { ...options, padding: 'valid' }));
}

/** Upsamples by the transpose of `conv2d` with the same options. The filter's shape is `[height, width, out, in]`. */
export function conv2dTranspose<D extends DType>(
  x: Tensor<D>,
  filter: Tensor<D>,
  options: ConvTransposeOptions = {},
): Tensor<D> {
  requireOptions(options, 'conv2dTranspose');
  if (options.outputSize !== undefined) requireList(options.outputSize, 'conv2dTranspose', 'outputSize');
  const op = 'Conv2DBackpropInput';
  const attrs = convAttrs(options, 2, op);
  const [image, taps] = [x, filter].map((each) => withRank(each, 4, 'conv2dTranspose'));
  return scope(() => {
    const size =
      options.outputSize ?? [0, 1].map((axis) => transposedSize(sizeOf(image, axis + 1), taps, axis, options));
    return apply(op, [integers([sizeOf(image, 0), ...size, sizeOf(taps, 2)], op), taps, image], attrs);
  });
}

/** Convolves each channel by itself, with a filter of shape `[height, width, channels, multiplier]`. */
export function depthwiseConv2d<D extends DType>(
  x: Tensor<D>,
  filter: Tensor<D>,
  options: ConvOptions = {},
): Tensor<D> {
  requireOptions(options, 'depthwiseConv2d');
  const op = 'DepthwiseConv2dNative';
  return apply(op, operands([x, filter], op), convAttrs(options, 2, op));
}

/** The largest value in each window. */
export function maxPool2d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  requireOptions(options, 'maxPool2d');
  return pool('MaxPool', x, options, 2);
}

/** The mean of each window. Padding does not count. */
export function avgPool2d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  requireOptions(options, 'avgPool2d');
  return pool('AvgPool', x, options, 2);
}

/** The largest value in each window of a sequence. */
export function maxPool1d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  requireOptions(options, 'maxPool1d');
  return poolSequence('MaxPool', x, options, 'maxPool1d');
}

/** The mean of each window of a sequence. Padding does not count. */
export function avgPool1d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  requireOptions(options, 'avgPool1d');
  return poolSequence('AvgPool', x, options, 'avgPool1d');
}

/** The largest value in each window of a volume. */
export function maxPool3d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  requireOptions(options, 'maxPool3d');
  return pool('MaxPool3D', x, options, 3);
}

/** The mean of each window of a volume. Padding does not count. */
export function avgPool3d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  requireOptions(options, 'avgPool3d');
  return pool('AvgPool3D', x, options, 3);
}
