// From random bits to distributions, consuming the bits exactly as TensorFlow's CPU kernels do.

import type { DType, Shape } from '@haft/core';
import type { Lowering, Node } from '../define/index.js';
import { COUNTERS_PER_NUMBER, type Stream, unsignedBits, words, wordsAt } from './philox.js';

/** Draws a vector of `count` floats. Half floats come as float32. */
export type Distribution = (p: Lowering, stream: Stream, count: number, dtype: DType) => Node;

function wordsPerNumber(dtype: DType): number {
  return dtype === 'float64' ? 2 : 1;
}

function evenAndOdd(p: Lowering, values: Node): Node[] {
  return [0, 1].map((start) => p.slice(values, [start], [values.shape[0] / 2], [2]));
}

/** Numbers in [0, 1), whose fraction bits are the low bits of the words. */
function toUniform(p: Lowering, bits: Node, dtype: DType): Node {
  if (dtype === 'float64') {
    const [high, low] = evenAndOdd(p, bits);
    const fraction = p.add(p.mul(p.cast(p.and(high, 2 ** 20 - 1), dtype), 2 ** 32), p.cast(low, dtype));
    return p.mul(fraction, 2 ** -52);
  }
  const steps = 2 ** (dtype === 'float32' ? 23 : dtype === 'float16' ? 10 : 7);
  return p.mul(p.cast(p.and(p.bitcast(bits, 'int32'), steps - 1), 'float32'), 1 / steps);
}

/** Box and Muller's transform, which turns each pair of uniform numbers into a pair of normal ones. */
function toNormal(p: Lowering, bits: Node, dtype: DType): Node {
  const numbers = toUniform(p, bits, dtype === 'float64' ? dtype : 'float32');
  const [first, second] = evenAndOdd(p, numbers);
  const radius = p.sqrt(p.mul(p.log(p.max(first, 1e-7)), -2));
  const angle = p.mul(second, 2 * Math.PI);
  const pairs = p.stack([p.mul(p.unary('sin', angle), radius), p.mul(p.unary('cos', angle), radius)], 1);
  return p.reshape(pairs, numbers.shape);
}

export const uniform: Distribution = (p, stream, count, dtype) =>
  toUniform(p, words(p, stream, count * wordsPerNumber(dtype)), dtype);

export const normal: Distribution = (p, stream, count, dtype) => {
  const bits = words(p, stream, (count + (count % 2)) * wordsPerNumber(dtype));
  return p.sliceAxis(toNormal(p, bits, dtype), 0, 0, count);
};

/**
 * Normal numbers within two deviations. Each group of results takes the first that fit from its own stretch of the
 * stream. Only the start of that is generated: it falls short for fewer than one group in 10^13, which then gets a 0.
 */
export const truncatedNormal: Distribution = (p, stream, count, dtype) => {
  const groupSize = 4 / wordsPerNumber(dtype);
  const rows = dtype === 'float64' ? 6 : 4;
  const groups = Math.ceil(count / groupSize);
  const starts = p.mul(p.iota([groups, rows], 0, 'int64'), (groupSize * COUNTERS_PER_NUMBER) / 4);
  const steps = p.bitcast(p.add(starts, p.iota([groups, rows], 1, 'int64')), 'uint64');
  const candidates = p.reshape(toNormal(p, wordsAt(p, stream, steps), dtype), [groups, rows * groupSize]);
  const fits = p.less(p.abs(candidates), 2);
  const slots = p.scan(p.cast(fits, 'int32'), 1, { combine: 'add', exclusive: true, reverse: false });
  const blank = p.zeros([groups, groupSize], candidates.dtype);
  const accepted = p.scatter('replace', blank, p.select(fits, slots, -1), candidates, 1);
  return p.sliceAxis(p.reshape(accepted, [groups * groupSize]), 0, 0, count);
};

/** Integers from `min` up to `max`. */
export function uniformIntegers(p: Lowering, stream: Stream, shape: Shape, min: Node, max: Node): Node {
  if (!shape.includes(0)) p.check(p.greaterEqual(min, max), 'minval {} is not below maxval.', min);
  const bits = unsignedBits(p, stream, shape, min.dtype);
  return p.add(min, p.cast(p.binary('rem', bits, p.cast(p.sub(max, min), bits.dtype)), min.dtype));
}

/** For each row of `logits`, `samples` int32 classes. One whose logit is not finite is never drawn. */
export function categorical(p: Lowering, stream: Stream, logits: Node, samples: number): Node {
  const [batch, classes] = logits.shape;
  const wide = p.cast(logits, 'float64');
  const isDrawable = p.less(p.abs(wide), Infinity);
  const highest = p.reduce('max', p.select(isDrawable, wide, -Infinity), [1], true);
  const weights = p.select(isDrawable, p.exp(p.sub(wide, highest)), 0);
  const totals = p.scan(weights, 1, { combine: 'add', exclusive: false, reverse: false });
  const fractions = p.reshape(uniform(p, stream, batch * samples, 'float64'), [batch, samples]);
  const targets = p.mul(fractions, p.sliceAxis(totals, 1, classes - 1, 1));
  // A binary search for how many running totals each target has reached.
  let reached = p.zeros([batch, samples], 'int32');
  for (let step = 2 ** Math.floor(Math.log2(classes)); step >= 1; step /= 2) {
    const tried = p.min(p.add(reached, step), classes);
    reached = p.select(p.lessEqual(p.gather(totals, p.sub(tried, 1), 1, 1), targets), tried, reached);
  }
  return reached;
}
