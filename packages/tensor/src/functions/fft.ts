// Discrete Fourier transforms of any length, over the last axes. Inverses divide by the number of points.

import type { DType } from '@haft/core';
import { isComplex } from '@haft/core/internal';
import { apply } from '../execution/dispatch.js';
import { integers, requireTensor, type Size, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireList, requireOptions } from '../support/checks.js';
import { addSizes, extendLastAxes } from '../support/sizes.js';
import type { Tensor } from '../tensor.js';
import type { ComplexOf, RealOf } from '../values/types.js';
import { complex } from './complex.js';
import { floorDiv } from './math.js';
import { sizeOf } from './shape.js';

function transform<D extends DType>(op: string, x: Tensor<D>): Tensor<ComplexOf<D>> {
  return scope(() => unary(op, isComplex(requireTensor(x, op).dtype) ? x : complex(x, 0)));
}

/** The transform along the last axis, of complex or real values. */
export function fft<D extends DType>(x: Tensor<D>): Tensor<ComplexOf<D>> {
  return transform('FFT', x);
}

/** The inverse of `fft`. */
export function ifft<D extends DType>(x: Tensor<D>): Tensor<ComplexOf<D>> {
  return transform('IFFT', x);
}

/** The transform over the last two axes. */
export function fft2<D extends DType>(x: Tensor<D>): Tensor<ComplexOf<D>> {
  return transform('FFT2D', x);
}

/** The inverse of `fft2`. */
export function ifft2<D extends DType>(x: Tensor<D>): Tensor<ComplexOf<D>> {
  return transform('IFFT2D', x);
}

/** The options of the transforms of real signals. */
export interface RealFftOptions<Length> {
  /** The size of the real signal. The input is cropped, or padded with zeros, to fit. */
  readonly length?: Length;
}

function fromSignal<D extends DType>(op: string, x: Tensor, axes: number[], given?: readonly Size[]): Tensor<D> {
  if (given !== undefined) requireList(given, op, 'length');
  return scope(() => {
    const lengths = given ?? axes.map((axis) => sizeOf(requireTensor(x, op), axis));
    return apply(op, [given ? extendLastAxes(x, given, op) : x, integers(lengths, op)]);
  });
}

function toSignal<D extends DType>(op: string, x: Tensor, axes: number[], given?: readonly Size[]): Tensor<D> {
  if (given !== undefined) requireList(given, op, 'length');
  return scope(() => {
    if (given === undefined) {
      const sizes = axes.map((axis) => sizeOf(requireTensor(x, op), axis));
      const half = addSizes(sizes[sizes.length - 1], -1);
      return apply(op, [x, integers(sizes.with(-1, addSizes(half, half)), op)]);
    }
    const last = given[given.length - 1];
    const bins = addSizes(typeof last === 'number' ? Math.floor(last / 2) : floorDiv(last, 2), 1);
    return apply(op, [extendLastAxes(x, given.with(-1, bins), op), integers(given, op)]);
  });
}

/** The `floor(length / 2) + 1` frequencies of a real signal that are not the conjugates of others. */
export function rfft<D extends DType>(x: Tensor<D>, options: RealFftOptions<Size> = {}): Tensor<ComplexOf<D>> {
  requireOptions(options, 'rfft');
  const { length } = options;
  return fromSignal('RFFT', x, [-1], length === undefined ? undefined : [length]);
}

/** The inverse of `rfft`. The length is taken to be even, so give an odd one. */
export function irfft<D extends DType>(x: Tensor<D>, options: RealFftOptions<Size> = {}): Tensor<RealOf<D>> {
  requireOptions(options, 'irfft');
  const { length } = options;
  return toSignal('IRFFT', x, [-1], length === undefined ? undefined : [length]);
}

/** As `rfft`, over the last two axes. Only the last is halved. */
export function rfft2<D extends DType>(
  x: Tensor<D>,
  options: RealFftOptions<readonly [Size, Size]> = {},
): Tensor<ComplexOf<D>> {
  requireOptions(options, 'rfft2');
  const { length } = options;
  return fromSignal('RFFT2D', x, [-2, -1], length);
}

/** The inverse of `rfft2`. */
export function irfft2<D extends DType>(
  x: Tensor<D>,
  options: RealFftOptions<readonly [Size, Size]> = {},
): Tensor<RealOf<D>> {
  requireOptions(options, 'irfft2');
  const { length } = options;
  return toSignal('IRFFT2D', x, [-2, -1], length);
}
