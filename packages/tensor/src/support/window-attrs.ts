// Spells the options of convolution and pooling as TensorFlow's attributes.

import type { Attrs } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import type { ConvOptions, PerAxis } from '../functions/spatial.js';
import { describe } from '../values/from-values.js';

/** A value for each spatial axis, between ones for the batch and the channels. */
export function acrossImage(values: PerAxis, spatialRank: number): number[] {
  return [1, ...(Array.isArray(values) ? values : new Array(spatialRank).fill(values)), 1];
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
