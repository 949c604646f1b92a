// What layers with a kernel and a bias share.

import { invalidArgument } from '@haft/core/internal';
import { type Context, randomUniform, rawOp, scope, type Tensor, type Variable, variable, zeros } from '@haft/tensor';
import { describe } from '@haft/tensor/internal';
import type { Float } from '../module.js';

export type Activation = (x: Float) => Float;

export interface WeightedOptions {
  /** Applied last, such as `relu`. The default is none. */
  readonly activation?: Activation;
  /** The default is true. */
  readonly useBias?: boolean;
  readonly context?: Context;
}

export function checkSizes(layer: string, sizes: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(sizes)) {
    if ([value].flat().every((size) => Number.isInteger(size) && (size as number) > 0)) continue;
    throw invalidArgument(`${layer}: ${name} must be a positive whole number, not ${describe(value)}.`);
  }
}

export function checkActivation(layer: string, { activation }: WeightedOptions): Activation | undefined {
  if (activation === undefined || typeof activation === 'function') return activation;
  throw invalidArgument(`${layer}: activation must be a function, such as relu, not ${describe(activation)}.`);
}

/** A kernel of shape `[…taps, in, out]`, drawn as Glorot and Bengio propose, which is also Keras's default. */
export function createKernel(shape: readonly number[], { context }: WeightedOptions): Variable<'float32'> {
  const taps = shape.slice(0, -2).reduce((count, size) => count * size, 1);
  const [inputs, outputs] = shape.slice(-2);
  const limit = Math.sqrt(6 / (taps * (inputs + outputs)));
  return scope(() => variable(randomUniform(shape, { min: -limit, max: limit, context }), { name: 'kernel' }));
}

export function createBias(
  size: number,
  { useBias = true, context }: WeightedOptions,
): Variable<'float32'> | undefined {
  return useBias ? scope(() => variable(zeros([size], { context }), { name: 'bias' })) : undefined;
}

export function biasAndActivate(x: Tensor, bias: Variable | undefined, activation: Activation | undefined): Float {
  const biased = (bias === undefined ? x : rawOp('BiasAdd', [x, bias])[0]) as Float;
  return activation === undefined ? biased : activation(biased);
}
