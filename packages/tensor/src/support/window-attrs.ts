// Spells the options of convolution and pooling as TensorFlow's attributes.

import type { Attrs, DType } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { requireTensor, type Size } from '../execution/operands.js';
import { expandDims } from '../functions/shape.js';
import type { ConvOptions, PerAxis } from '../functions/spatial.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';

/** A value for each spatial axis, between ones for the batch and the channels. */
export function acrossImage(values: PerAxis, spatialRank: number): number[] {
  const each = Array.isArray(values) ? values : new Array(spatialRank).fill(values);
  if (each.every((value) => typeof value === 'number')) return [1, ...each, 1];
  throw invalidArgument(
    `A window's size, strides and dilations are numbers or lists of them, not ${describe(values)}.`,
  );
}

export function paddingAttrs(padding: ConvOptions['padding'], op: string): Attrs {
  if (padding === undefined) return { padding: 'VALID' };
  if (Array.isArray(padding)) return { padding: 'EXPLICIT', explicit_paddings: [0, 0, ...padding.flat(), 0, 0] };
  if (padding === 'valid' || padding === 'same') return { padding: padding.toUpperCase() };
  throw invalidArgument(`${op}: padding must be 'valid', 'same' or pairs of amounts, not ${describe(padding)}.`);
}

export function convAttrs(
  { strides = 1, padding, dilations = 1 }: ConvOptions,
  spatialRank: number,
  op: string,
): Attrs {
  const steps = { strides: acrossImage(strides, spatialRank), dilations: acrossImage(dilations, spatialRank) };
  return { ...steps, ...paddingAttrs(padding, op) };
}

/** `x`, which must be of `rank` if its rank is known. */
export function withRank<D extends DType>(x: Tensor<D>, rank: number, name: string): Tensor<D> {
  const actual = requireTensor(x, name).partialShape?.length ?? rank;
  if (actual !== rank) throw invalidArgument(`${name}: expected a tensor of rank ${rank}, not of rank ${actual}.`);
  return x;
}

/** A batch of sequences, or their filter, with a height of 1 at `axis`. */
export function asImage<D extends DType>(x: Tensor<D>, axis: number, name: string): Tensor<D> {
  return expandDims(withRank(x, 3, name), axis);
}

/** An option for sequences, as one for images of height 1. */
export function asPlanar(values: PerAxis): number[] {
  return acrossImage(values, 1).slice(0, -1);
}

/** The size along a spatial axis that a convolution would take to `size`. */
export function transposedSize(size: Size, filter: Tensor, axis: number, options: ConvOptions): Size {
  const { strides = 1, dilations = 1, padding } = options;
  const [stride, dilation] = [strides, dilations].map((values) => acrossImage(values, 2)[axis + 1] ?? 1);
  const overhang = (): number => (filter.shape[axis] - 1) * dilation + 1 - stride;
  let extra = 0;
  if (Array.isArray(padding)) extra = overhang() - (padding[axis]?.[0] ?? 0) - (padding[axis]?.[1] ?? 0);
  else if (padding !== 'same') extra = Math.max(overhang(), 0);
  return typeof size === 'number' ? size * stride + extra : size.mul(stride).add(extra);
}
