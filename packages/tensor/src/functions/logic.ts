// Comparisons, boolean logic and choice.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { binary, operand, operands, requireTensor, type TensorLike, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';

/** `a === b`, element by element. NaN equals nothing. */
export function equal<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<'bool'> {
  return binary('Equal', a, b);
}

/** `a !== b`, element by element. */
export function notEqual<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<'bool'> {
  return binary('NotEqual', a, b);
}

/** `a < b`, element by element. */
export function less<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<'bool'> {
  return binary('Less', a, b);
}

/** `a <= b`, element by element. */
export function lessEqual<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<'bool'> {
  return binary('LessEqual', a, b);
}

/** `a > b`, element by element. */
export function greater<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<'bool'> {
  return binary('Greater', a, b);
}

/** `a >= b`, element by element. */
export function greaterEqual<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<'bool'> {
  return binary('GreaterEqual', a, b);
}

/** True where both are. */
export function logicalAnd(a: TensorLike, b: TensorLike): Tensor<'bool'> {
  return binary('LogicalAnd', a, b);
}

/** True where either is. */
export function logicalOr(a: TensorLike, b: TensorLike): Tensor<'bool'> {
  return binary('LogicalOr', a, b);
}

/** True where exactly one is. */
export function logicalXor(a: TensorLike, b: TensorLike): Tensor<'bool'> {
  const inputs = [a, b].map((value) => operand(value, 'logicalXor', 'bool'));
  return apply('NotEqual', inputs, { T: 'bool' });
}

/** True where `x` is false. */
export function logicalNot(x: Tensor): Tensor<'bool'> {
  return unary('LogicalNot', x);
}

/** True where a float is NaN. */
export function isNan(x: Tensor): Tensor<'bool'> {
  return unary('IsNan', x);
}

/** True where a float is infinite. */
export function isInf(x: Tensor): Tensor<'bool'> {
  return unary('IsInf', x);
}

/** True where a float is neither NaN nor infinite. */
// biome-ignore lint/suspicious/noShadowRestrictedNames: it is the name that other tensor libraries use.
export function isFinite(x: Tensor): Tensor<'bool'> {
  return unary('IsFinite', x);
}

/** The tolerances of `isClose`. */
export interface IsCloseOptions {
  /** The difference allowed, as a share of the size of `b`. The default is 1e-5. */
  readonly rtol?: number;
  /** The difference allowed besides. The default is 1e-8. */
  readonly atol?: number;
}

/** True where floats are equal, or differ by at most `atol + rtol * abs(b)`. NaN is close to nothing. */
export function isClose<D extends DType>(a: Tensor<D>, b: Tensor<D>, options: IsCloseOptions = {}): Tensor<'bool'> {
  requireOptions(options, 'isClose');
  const { rtol = 1e-5, atol = 1e-8 } = options;
  return scope(() => {
    const distance = requireTensor(a, 'isClose').sub(requireTensor(b, 'isClose')).abs();
    const isNear = logicalAnd(isFinite(distance), lessEqual(distance, b.abs().mul(rtol).add(atol)));
    return logicalOr(isNear, equal(a, b));
  });
}

/** Takes `a` where the condition holds and `b` elsewhere. All three broadcast. */
export function where<D extends DType = 'float32'>(
  condition: TensorLike,
  a: TensorLike<D>,
  b: TensorLike<D>,
): Tensor<D> {
  return apply('SelectV2', [operand(condition, 'SelectV2'), ...operands([a, b], 'SelectV2')]);
}
