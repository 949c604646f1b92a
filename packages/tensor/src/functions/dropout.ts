// Regularisation by dropping elements.

import type { DType } from '@haft/core';
import { invalidArgument, isFloat } from '@haft/core/internal';
import { requireTensor, type ShapeLike, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import type { Seed } from '../support/random-stream.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { greaterEqual, where } from './logic.js';
import { uniform } from './random.js';
import { broadcastTo, shapeOf } from './shape.js';

/** The options of `dropout`. */
export interface DropoutOptions {
  /** Without one, each call drops other elements, also inside a jitted function. */
  readonly seed?: Seed;
  /** The shape of the mask, which broadcasts to the tensor's. Along a size of 1, elements are dropped together. */
  readonly noiseShape?: ShapeLike;
}

/** Zeroes each element with probability `rate`, and scales the others up so that the mean stays. */
export function dropout<D extends DType>(x: Tensor<D>, rate: number, options: DropoutOptions = {}): Tensor<D> {
  requireOptions(options, 'dropout');
  const { dtype, context } = requireTensor(x, 'dropout');
  if (!isFloat(dtype)) throw invalidArgument(`dropout: expected floats, not ${dtype}.`);
  if (!(typeof rate === 'number' && rate >= 0 && rate < 1)) {
    throw invalidArgument(`dropout: rate must be in [0, 1), not ${describe(rate)}.`);
  }
  if (rate === 0) return unary('Identity', x);
  return scope(() => {
    const shape = shapeOf(x);
    const isKept = greaterEqual(uniform(options.noiseShape ?? shape, { seed: options.seed, context }), rate);
    return where(broadcastTo(isKept, shape), x.div(1 - rate), 0);
  });
}
