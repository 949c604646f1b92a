// Random tensors, from Philox.

import type { DType } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { apply, type Input } from '../execution/dispatch.js';
import { integers, operand, requireTensor, type ShapeLike, type Size } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireNumbers, requireOptions } from '../support/checks.js';
import { type Seed, seedInput, streamInputs } from '../support/random-stream.js';
import { Tensor } from '../tensor.js';
import { type CreateOptions, range } from './create.js';
import { gather } from './indexing.js';
import { sizeOf } from './shape.js';

/** The options that every random function takes. */
export interface RandomOptions<D extends DType> extends CreateOptions<D> {
  /**
   * The same seed always gives the same numbers: those of TensorFlow's stateless op for `[seed, 0]`. Without one, each
   * call draws new numbers, also inside a jitted function.
   */
  readonly seed?: Seed;
}

function draw<D extends DType>(op: string, shape: ShapeLike, options: RandomOptions<D>, ...bounds: Input[]): Tensor<D> {
  const { seed, dtype = 'float32' } = options;
  const dims = integers(shape, op);
  const context = options.context ?? (dims instanceof Tensor ? dims.context : undefined);
  return apply(op, [dims, ...streamInputs(seed, op, context), ...bounds], { dtype }, context);
}

function scaled<D extends DType>(x: Tensor<D>, scale: number, shift: number): Tensor<D> {
  const stretched = scale === 1 ? x : x.mul(scale);
  return shift === 0 ? stretched : stretched.add(shift);
}

/** The range of a uniform distribution. */
export interface UniformOptions<D extends DType> extends RandomOptions<D> {
  /** The default is 0. */
  readonly min?: number | bigint;
  /** Never reached. The default for floats is 1; integers need one. */
  readonly max?: number | bigint;
}

/** Floats or integers, evenly spread over [min, max). */
export function uniform<D extends DType = 'float32'>(shape: ShapeLike, options: UniformOptions<D> = {}): Tensor<D> {
  requireOptions(options, 'uniform');
  const { min = 0, max, dtype } = options;
  requireNumbers({ min, max }, 'random.uniform');
  if (dtype === undefined || !['int32', 'int64', 'uint32', 'uint64'].includes(dtype)) {
    return scope(() =>
      scaled(draw('StatelessRandomUniformV2', shape, options), Number(max ?? 1) - Number(min), Number(min)),
    );
  }
  if (max === undefined) throw invalidArgument(`random.uniform: ${dtype} numbers need a max.`);
  const op = 'StatelessRandomUniformIntV2';
  return scope(() => draw(op, shape, options, operand(min, op, dtype), operand(max, op, dtype)));
}

/** The parameters of a normal distribution. */
export interface NormalOptions<D extends DType> extends RandomOptions<D> {
  /** The default is 0. */
  readonly mean?: number;
  /** The default is 1. */
  readonly stddev?: number;
}

/** Normally distributed floats. */
export function normal<D extends DType = 'float32'>(shape: ShapeLike, options: NormalOptions<D> = {}): Tensor<D> {
  requireOptions(options, 'normal');
  return scope(() => scaled(draw('StatelessRandomNormalV2', shape, options), options.stddev ?? 1, options.mean ?? 0));
}

/** As `normal`, but a number more than two deviations from the mean is drawn again. */
export function truncatedNormal<D extends DType = 'float32'>(
  shape: ShapeLike,
  options: NormalOptions<D> = {},
): Tensor<D> {
  requireOptions(options, 'truncatedNormal');
  return scope(() =>
    scaled(draw('StatelessTruncatedNormalV2', shape, options), options.stddev ?? 1, options.mean ?? 0),
  );
}

/** Draws `count` classes, with replacement, from each row of `[batch, classes]` logits, or from a vector of them. */
export function categorical(
  logits: Tensor,
  count: Size = 1,
  options: Pick<RandomOptions<DType>, 'seed'> = {},
): Tensor<'int32'> {
  requireOptions(options, 'categorical');
  const op = 'StatelessMultinomial';
  return scope(() => {
    if (requireTensor(logits, op).partialShape?.length === 1)
      return categorical(logits.expandDims(0), count, options).squeeze(0);
    const seed = seedInput(options.seed, op, logits.context);
    return apply<'int32'>(op, [logits, operand(count, op, 'int32'), seed], { output_dtype: 'int32' });
  });
}

/** The numbers from 0 up to `count`, in a random order. */
export function permutation(
  count: Size,
  options: Pick<RandomOptions<DType>, 'seed' | 'context'> = {},
): Tensor<'int32'> {
  requireOptions(options, 'permutation');
  const op = 'StatelessShuffle';
  return scope(() => {
    const ordered = range(0, count, { dtype: 'int32', context: options.context });
    return apply<'int32'>(op, [ordered, ...streamInputs(options.seed, op, ordered.context)]);
  });
}

/** The slices of `x` along its first axis, in a random order. One seed gives one order to all tensors of a length. */
export function shuffle<D extends DType>(x: Tensor<D>, options: Pick<RandomOptions<D>, 'seed'> = {}): Tensor<D> {
  requireOptions(options, 'shuffle');
  return scope(() => gather(x, permutation(sizeOf(x, 0), { seed: options.seed, context: x.context })));
}
