// Comparisons, boolean logic and choice.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { binary, operand, operands, type TensorLike, unary } from '../execution/operands.js';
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

/** True where `x` is false. */
export function logicalNot(x: Tensor): Tensor<'bool'> {
  return unary('LogicalNot', x);
}

/** Takes `a` where the condition holds and `b` elsewhere. All three broadcast. */
export function where<D extends DType = 'float32'>(
  condition: TensorLike,
  a: TensorLike<D>,
  b: TensorLike<D>,
): Tensor<D> {
  return apply('SelectV2', [operand(condition, 'SelectV2'), ...operands([a, b], 'SelectV2')]);
}
