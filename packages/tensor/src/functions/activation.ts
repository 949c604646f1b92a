// Activation functions.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { operand, requireTensor, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import { requireFloats } from '../support/floats.js';
import type { Tensor } from '../tensor.js';
import { erf, neg, tanh } from './math.js';
import { swapAxes } from './shape.js';

/** `max(x, 0)`. */
export function relu<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Relu', x);
}

/** `x`, clipped to [0, 6]. */
export function relu6<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Relu6', x);
}

/** `x` where it is positive, and `exp(x) - 1` elsewhere. */
export function elu<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Elu', x);
}

/** `elu`, scaled so that it keeps a mean of 0 and a variance of 1. */
export function selu<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Selu', x);
}

/** `1 / (1 + exp(-x))`. */
export function sigmoid<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Sigmoid', x);
}

/** `log(1 + exp(x))`, without overflow. */
export function softplus<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Softplus', x);
}

/** `x` where it is positive, and `alpha * x` elsewhere. */
export function leakyRelu<D extends DType>(x: Tensor<D>, alpha = 0.2): Tensor<D> {
  return apply('LeakyRelu', [operand(x, 'LeakyRelu')], { alpha });
}

/** `x / (1 + abs(x))`. */
export function softsign<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Softsign', x);
}

/** The options of `gelu`. */
export interface GeluOptions {
  /** Uses the formula with `tanh`, as GPT-2 does. */
  readonly approximate?: boolean;
}

/** `x` times the probability that a standard normal variable is below it. */
export function gelu<D extends DType>(x: Tensor<D>, options: GeluOptions = {}): Tensor<D> {
  requireOptions(options, 'gelu');
  const { approximate = false } = options;
  requireFloats(x, 'gelu');
  return scope(() => {
    const gate = approximate
      ? tanh(
          x
            .square()
            .mul(0.044715)
            .add(1)
            .mul(x)
            .mul(Math.sqrt(2 / Math.PI)),
        )
      : erf(x.mul(Math.SQRT1_2));
    return x.mul(0.5).mul(gate.add(1));
  });
}

/** `x * sigmoid(x)`, also known as swish. */
export function silu<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => sigmoid(x).mul(x));
}

/** `x * tanh(softplus(x))`. */
export function mish<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => tanh(softplus(x)).mul(x));
}

/** `log(sigmoid(x))`, without its underflow. */
export function logSigmoid<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => neg(softplus(neg(x))));
}

/** `relu6(x + 3) / 6`. */
export function hardSigmoid<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => relu6(requireFloats(x, 'hardSigmoid').add(3)).div(6));
}

/** `x * hardSigmoid(x)`. */
export function hardSwish<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => hardSigmoid(requireFloats(x, 'hardSwish')).mul(x));
}

function alongAxis<D extends DType>(op: string, x: Tensor<D>, axis: number): Tensor<D> {
  if (axis === -1) return unary(op, x);
  return scope(() => swapAxes(unary<D>(op, swapAxes(requireTensor(x, op), axis, -1)), axis, -1));
}

/** Turns logits into probabilities that add up to 1 along an axis, by default the last. */
export function softmax<D extends DType>(x: Tensor<D>, axis = -1): Tensor<D> {
  return alongAxis('Softmax', x, axis);
}

/** The logarithm of `softmax`, without its underflow. */
export function logSoftmax<D extends DType>(x: Tensor<D>, axis = -1): Tensor<D> {
  return alongAxis('LogSoftmax', x, axis);
}
