// Convolution and pooling over images, whose axes are [batch, height, width, channels].

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { operand, operands } from '../execution/operands.js';
import { acrossImage, convAttrs, paddingAttrs } from '../support/window-attrs.js';
import type { Tensor } from '../tensor.js';

/** One number for every spatial axis, or one for each. */
export type PerAxis = number | readonly number[];

export interface ConvOptions {
  /** The default is 1. */
  readonly strides?: PerAxis;
  /** `'valid'` (the default) adds none, `'same'` keeps the size at stride 1, and pairs give each axis's amounts. */
  readonly padding?: 'valid' | 'same' | readonly (readonly [number, number])[];
  /** The spacing of the filter's taps. The default is 1. */
  readonly dilations?: PerAxis;
}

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

/** Slides a filter of shape `[height, width, in, out]`. If `in` divides the image's channels, they form groups. */
export function conv2d<D extends DType>(x: Tensor<D>, filter: Tensor<D>, options: ConvOptions = {}): Tensor<D> {
  return apply('Conv2D', operands([x, filter], 'Conv2D'), convAttrs(options, 2, 'Conv2D'));
}

/** Convolves each channel by itself, with a filter of shape `[height, width, channels, multiplier]`. */
export function depthwiseConv2d<D extends DType>(
  x: Tensor<D>,
  filter: Tensor<D>,
  options: ConvOptions = {},
): Tensor<D> {
  const op = 'DepthwiseConv2dNative';
  return apply(op, operands([x, filter], op), convAttrs(options, 2, op));
}

/** The largest value in each window. */
export function maxPool2d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  return pool('MaxPool', x, options, 2);
}

/** The mean of each window. Padding does not count. */
export function avgPool2d<D extends DType>(x: Tensor<D>, options: PoolOptions): Tensor<D> {
  return pool('AvgPool', x, options, 2);
}
