// How weights start. A kernel's shape is `[…taps, in, out]`. All draw from the stream that `setSeed` restarts.

import { formatShape, invalidArgument } from '@haft/core/internal';
import { type Context, fill, linalg, random, type Shape, scope, type Tensor, where } from '@haft/tensor';
import { checkRanges } from './checks.js';

/** Makes a weight's first value. Haft's `zeros` and `ones` are initializers too. */
export type Initializer = (shape: Shape, options: { readonly context?: Context }) => Tensor<'float32'>;

/** The standard deviation of a unit normal distribution that is cut off at two deviations. */
const TRUNCATED_DEVIATION = 0.8796256610342398;

function fansOf(shape: Shape): { fanIn: number; fanOut: number } {
  const taps = shape.slice(0, -2).reduce((count, size) => count * size, 1);
  const outputs = shape.at(-1) ?? 1;
  return { fanIn: taps * (shape.at(-2) ?? outputs), fanOut: taps * outputs };
}

function glorotVariance(shape: Shape): number {
  const { fanIn, fanOut } = fansOf(shape);
  return 2 / (fanIn + fanOut);
}

function heVariance(shape: Shape): number {
  return 2 / fansOf(shape).fanIn;
}

function lecunVariance(shape: Shape): number {
  return 1 / fansOf(shape).fanIn;
}

function uniformWith(variance: (shape: Shape) => number): Initializer {
  return (shape, options) => uniform(Math.sqrt(3 * variance(shape)))(shape, options);
}

function normalWith(variance: (shape: Shape) => number): Initializer {
  return (shape, options) => truncatedNormal(Math.sqrt(variance(shape)) / TRUNCATED_DEVIATION)(shape, options);
}

/** The same value everywhere. */
export function constant(value: number): Initializer {
  return (shape, options) => fill(shape, value, options);
}

/** Evenly spread between `-limit` and `limit`. */
export function uniform(limit = 0.05): Initializer {
  checkRanges('uniform', { limit });
  return (shape, options) => random.uniform(shape, { ...options, min: -limit, max: limit });
}

/** Normally distributed around 0. */
export function normal(stddev = 0.05): Initializer {
  checkRanges('normal', { stddev });
  return (shape, options) => random.normal(shape, { ...options, stddev });
}

/** As `normal`, but within two deviations. */
export function truncatedNormal(stddev = 0.05): Initializer {
  checkRanges('truncatedNormal', { stddev });
  return (shape, options) => random.truncatedNormal(shape, { ...options, stddev });
}

/** A variance of `2 / (fanIn + fanOut)`. The default for kernels. */
export function glorotUniform(): Initializer {
  return uniformWith(glorotVariance);
}

/** The variance of `glorotUniform`, from a truncated normal distribution. */
export function glorotNormal(): Initializer {
  return normalWith(glorotVariance);
}

/** A variance of `2 / fanIn`, which suits `relu`. */
export function heUniform(): Initializer {
  return uniformWith(heVariance);
}

/** The variance of `heUniform`, from a truncated normal distribution. */
export function heNormal(): Initializer {
  return normalWith(heVariance);
}

/** A variance of `1 / fanIn`, which suits `selu`. */
export function lecunUniform(): Initializer {
  return uniformWith(lecunVariance);
}

/** The variance of `lecunUniform`, from a truncated normal distribution. */
export function lecunNormal(): Initializer {
  return normalWith(lecunVariance);
}

/** Orthonormal rows or columns, whichever are fewer, times `gain`. All axes but the last count as rows. */
export function orthogonal(gain = 1): Initializer {
  checkRanges('orthogonal', { gain });
  return (shape, options) => {
    if (shape.length < 2) throw invalidArgument(`orthogonal: expected two or more axes, not ${formatShape(shape)}.`);
    const columns = shape[shape.length - 1];
    const rows = fansOf(shape).fanIn;
    return scope(() => {
      const { q, r } = linalg.qr(random.normal([Math.max(rows, columns), Math.min(rows, columns)], options));
      // The factorisation favours one sign, which this undoes.
      const basis = q.mul(where(linalg.diagPart(r).less(0), -gain, gain));
      return (rows < columns ? basis.transpose() : basis).reshape(shape);
    });
  };
}
