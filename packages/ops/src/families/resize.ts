// Resizing images, and the transposes that are its gradients.

import type { Dims, PartialShape } from '@haft/core';
import { formatShape, isHalf } from '@haft/core/internal';
import {
  attr,
  defineOp,
  FLOATS,
  type Handle,
  invalidArgument,
  mergeDims,
  type OpBuilder,
  type OpDef,
  type Operand,
  REALS,
} from '../define/index.js';
import { area, cubic, type Kernel, linear, nearest, resample, type Sampling, unsample } from './resample.js';
import { sizesOfRank, withRank } from './window.js';

const samplingAttrs = { align_corners: attr.bool(false), half_pixel_centers: attr.bool(false) };

/** A height and a width, which must both be positive. */
export function requireArea(sizes: Dims, name: string): Dims {
  if (sizes.includes(0))
    throw invalidArgument(`the height and width in ${name} must be positive, not ${formatShape(sizes)}.`);
  return sizes;
}

function checkSampling({ align_corners, half_pixel_centers }: Sampling): void {
  if (align_corners && half_pixel_centers)
    throw invalidArgument('align_corners and half_pixel_centers exclude each other.');
}

function resizedDims(images: Operand<PartialShape>, size: Operand<PartialShape>, sampling: Sampling): Dims {
  checkSampling(sampling);
  const [batch, height, width, channels] = withRank(images, 4);
  requireArea([height, width], images.name);
  return [batch, ...requireArea(sizesOfRank(size, 2), size.name), channels];
}

function heightAndWidth(g: OpBuilder, images: Handle): Handle {
  return g.pack([g.dim(images, 1), g.dim(images, 2)]);
}

export const ResizeNearestNeighbor = defineOp('ResizeNearestNeighbor', {
  inputs: { images: 'T', size: 'int32' },
  outputs: { resized_images: 'T' },
  attrs: { T: attr.type(REALS), ...samplingAttrs },
  partialShapes: ({ images, size }, attrs) => [resizedDims(images, size, attrs)],
  keepsHalves: true,
  lower: (p, { images }, attrs, [shape]) => [resample(p, images, shape, nearest, attrs)],
  gradient: (g, { inputs: { images }, attrs, dy }) => ({
    images: g.op('ResizeNearestNeighborGrad', [dy, heightAndWidth(g, images)], attrs),
  }),
});

export const ResizeNearestNeighborGrad = defineOp('ResizeNearestNeighborGrad', {
  inputs: { grads: 'T', size: 'int32' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(REALS), ...samplingAttrs },
  partialShapes: ({ grads, size }, attrs) => [resizedDims(grads, size, attrs)],
  lower: (p, { grads }, attrs, [shape]) => [unsample(p, grads, shape, nearest, attrs)],
  gradient: (g, { inputs: { grads }, attrs, dy }) => ({
    grads: g.op('ResizeNearestNeighbor', [dy, heightAndWidth(g, grads)], attrs),
  }),
});

function interpolationOp(name: string, kernel: Kernel): OpDef {
  return defineOp(name, {
    inputs: { images: 'T', size: 'int32' },
    outputs: { resized_images: 'float32' },
    attrs: { T: attr.type(REALS), ...samplingAttrs },
    partialShapes: ({ images, size }, attrs) => [resizedDims(images, size, attrs)],
    lower: (p, { images }, attrs, [shape]) => [p.cast(resample(p, images, shape, kernel, attrs), 'float32')],
    gradient: (g, { inputs: { images }, attrs, dy }) => ({ images: () => g.op(`${name}Grad`, [dy, images], attrs) }),
  });
}

function interpolationGradientOp(name: string, kernel: Kernel): OpDef {
  return defineOp(`${name}Grad`, {
    inputs: { grads: 'float32', original_image: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(FLOATS), ...samplingAttrs },
    partialShapes({ grads, original_image }, attrs) {
      checkSampling(attrs);
      const [from, to] = [withRank(grads, 4), withRank(original_image, 4)];
      const [batch, channels] = mergeDims([from[0], from[3]], [to[0], to[3]], 'the batch sizes and channels');
      return [[batch, to[1], to[2], channels]];
    },
    lower: (p, { grads }, attrs, [shape]) => [
      unsample(p, isHalf(attrs.T) ? grads : p.cast(grads, attrs.T), shape, kernel, attrs),
    ],
    gradient: (g, { inputs: { grads }, attrs, dy }) => ({ grads: g.op(name, [dy, heightAndWidth(g, grads)], attrs) }),
  });
}

export const ResizeBilinear = interpolationOp('ResizeBilinear', linear);
export const ResizeBilinearGrad = interpolationGradientOp('ResizeBilinear', linear);
export const ResizeBicubic = interpolationOp('ResizeBicubic', cubic);
export const ResizeBicubicGrad = interpolationGradientOp('ResizeBicubic', cubic);

/** As in TensorFlow, it has no gradient. */
export const ResizeArea = defineOp('ResizeArea', {
  inputs: { images: 'T', size: 'int32' },
  outputs: { resized_images: 'float32' },
  attrs: { T: attr.type(REALS), align_corners: samplingAttrs.align_corners },
  partialShapes: ({ images, size }, attrs) => [resizedDims(images, size, attrs)],
  lower: (p, { images }, attrs, [shape]) => [p.cast(resample(p, images, shape, area, attrs), 'float32')],
});
