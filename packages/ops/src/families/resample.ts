// Resizing one axis at a time. Positions are computed in float32, in TensorFlow's order, so that ties fall alike.

import type { Shape } from '@haft/core';
import type { Lowering, Node } from '../define/index.js';

export interface Sampling {
  readonly align_corners: boolean;
  readonly half_pixel_centers?: boolean;
}

/** Each new pixel is a weighted sum of old ones. Both are `[taps, new size]`; without weights, one pixel is copied. */
interface Taps {
  readonly indices: Node;
  readonly weights?: Node;
  /** There are two taps, whose weights add up to 1. */
  readonly isBlend?: boolean;
}

export type Kernel = (p: Lowering, from: number, to: number, sampling: Sampling) => Taps;

function scaleOf(from: number, to: number, { align_corners }: Sampling): number {
  return Math.fround(align_corners && to > 1 ? (from - 1) / (to - 1) : from / to);
}

function counted(p: Lowering, shape: Shape, axis: number): Node {
  return p.cast(p.iota(shape, axis), 'float32');
}

/** Where each new pixel lies among the old ones. */
function positions(p: Lowering, from: number, to: number, sampling: Sampling): Node {
  const [pixels, scale] = [counted(p, [1, to], 1), scaleOf(from, to, sampling)];
  return sampling.half_pixel_centers ? p.sub(p.mul(p.add(pixels, 0.5), scale), 0.5) : p.mul(pixels, scale);
}

function clamped(p: Lowering, pixels: Node, size: number): Node {
  return p.min(p.max(p.cast(pixels, 'int32'), 0), size - 1);
}

/** Of positions that are not negative. Halves go up, where the primitive takes them to even. */
export function roundHalfUp(p: Lowering, x: Node): Node {
  const whole = p.unary('floor', x);
  return p.add(whole, p.cast(p.greaterEqual(p.sub(x, whole), 0.5), x.dtype));
}

export const nearest: Kernel = (p, from, to, sampling) => {
  const pixels = p.add(counted(p, [1, to], 1), sampling.half_pixel_centers ? 0.5 : 0);
  const at = p.mul(pixels, scaleOf(from, to, sampling));
  return { indices: clamped(p, sampling.align_corners ? roundHalfUp(p, at) : at, from) };
};

export const linear: Kernel = (p, from, to, sampling) => {
  const at = positions(p, from, to, sampling);
  const below = p.unary('floor', at);
  const fraction = p.sub(at, below);
  return {
    indices: clamped(p, p.concat([below, p.unary('ceil', at)], 0), from),
    weights: p.concat([p.sub(1, fraction), fraction], 0),
    isBlend: true,
  };
};

/** TensorFlow looks cubic weights up in a table with this many steps to a pixel. */
const CUBIC_STEPS = 1024;

/** Keys's kernel. With half-pixel centres taps beyond the edge are left out; without, the edge repeats. */
export const cubic: Kernel = (p, from, to, sampling) => {
  const a = sampling.half_pixel_centers ? -0.5 : -0.75;
  const at = positions(p, from, to, sampling);
  const below = p.unary('floor', at);
  const fraction = p.div(p.unary('round', p.mul(p.sub(at, below), CUBIC_STEPS)), CUBIC_STEPS);
  const offsets = p.sub(counted(p, [4, 1], 0), 1);
  // The outer polynomial cancels badly in float32.
  const distance = p.cast(p.abs(p.sub(offsets, fraction)), 'float64');
  const polynomial = (first: number, ...rest: number[]): Node =>
    rest.reduce((sum, next) => p.add(p.mul(sum, distance), next), p.scalar(first, 'float64'));
  const [inner, outer] = [polynomial(a + 2, -a - 3, 0, 1), polynomial(a, -5 * a, 8 * a, -4 * a)];
  const weights = p.cast(p.select(p.lessEqual(distance, 1), inner, outer), 'float32');
  const pixels = p.add(below, offsets);
  const indices = clamped(p, pixels, from);
  if (!sampling.half_pixel_centers) return { indices, weights };
  const inside = p.select(p.equal(indices, p.cast(pixels, 'int32')), weights, 0);
  return { indices, weights: p.div(inside, p.sum(inside, [0], true)) };
};

/** Weighs each old pixel by how much of it the new one covers. */
export const area: Kernel = (p, from, to, sampling) => {
  const scale = scaleOf(from, to, sampling);
  if (scale === 0) return nearest(p, from, to, sampling);
  const [start, end] = [0, 1].map((edge) => p.mul(p.add(counted(p, [1, to], 1), edge), scale));
  const pixels = p.add(p.unary('floor', start), counted(p, [Math.ceil(scale) + 1, 1], 0));
  const covered = p.max(p.sub(p.min(p.add(pixels, 1), end), p.max(pixels, start)), 0);
  // A pixel that is not covered is not read, so an infinity there does not spread.
  return { indices: p.select(p.greater(covered, 0), clamped(p, pixels, from), -1), weights: p.div(covered, scale) };
};

/** Weights in a shape that broadcasts over the axes after `axis`, of an image of rank 4. */
function spread(p: Lowering, weights: Node, axis: number): Node {
  return p.reshape(weights, [...weights.shape, ...new Array<number>(3 - axis).fill(1)]);
}

function sampleAxis(p: Lowering, image: Node, axis: number, { indices, weights, isBlend }: Taps): Node {
  const row = (of: Node, tap: number): Node => p.reshape(p.sliceAxis(of, 0, tap, 1), [of.shape[1]]);
  if (weights === undefined) return p.gather(image, row(indices, 0), axis);
  const read = (at: Node): Node => p.cast(p.gather(image, at, axis), 'float32');
  if (!isBlend) return p.sum(p.mul(read(indices), spread(p, weights, axis)), [axis]);
  // In this form, a flat region keeps its value exactly.
  const [first, second] = [read(row(indices, 0)), read(row(indices, 1))];
  return p.add(first, p.mul(p.sub(second, first), spread(p, row(weights, 1), axis)));
}

function unsampleAxis(p: Lowering, dy: Node, axis: number, { indices, weights }: Taps, size: number): Node {
  const perTap = p.reshape(dy, dy.shape.toSpliced(axis, 0, 1));
  const updates = weights === undefined ? perTap : p.mul(perTap, spread(p, p.cast(weights, dy.dtype), axis));
  const targets = p.broadcastTo(indices, [...dy.shape.slice(0, axis), ...indices.shape]);
  return p.scatter('add', p.zeros(dy.shape.with(axis, size), dy.dtype), targets, updates, axis);
}

/** The axes that change: the width first, unless the image in between would then outgrow both ends. */
function changingAxes(from: Shape, to: Shape): number[] {
  const order = from[1] > to[1] && from[2] < to[2] ? [1, 2] : [2, 1];
  return order.filter((axis) => from[axis] !== to[axis]);
}

/** Resizes `[batch, height, width, channels]` to `shape`. */
export function resample(p: Lowering, image: Node, shape: Shape, kernel: Kernel, sampling: Sampling): Node {
  if (shape.includes(0)) return p.zeros(shape, image.dtype);
  return changingAxes(image.shape, shape).reduce(
    (x, axis) => sampleAxis(p, x, axis, kernel(p, x.shape[axis], shape[axis], sampling)),
    image,
  );
}

/** The transpose of resizing an image of `shape`. */
export function unsample(p: Lowering, dy: Node, shape: Shape, kernel: Kernel, sampling: Sampling): Node {
  if (shape.includes(0) || dy.shape.includes(0)) return p.zeros(shape, dy.dtype);
  return changingAxes(shape, dy.shape).reduceRight(
    (x, axis) => unsampleAxis(p, x, axis, kernel(p, shape[axis], x.shape[axis], sampling), shape[axis]),
    dy,
  );
}
