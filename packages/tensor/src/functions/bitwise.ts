// Working on bits.

import type { DType } from '@haft/core';
import { apply } from '../execution/dispatch.js';
import { binary, operand, type TensorLike, unary } from '../execution/operands.js';
import type { Tensor } from '../tensor.js';

/** `a & b`, on integers. */
export function bitwiseAnd<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('BitwiseAnd', a, b);
}

/** `a | b`, on integers. */
export function bitwiseOr<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('BitwiseOr', a, b);
}

/** `a ^ b`, on integers. */
export function bitwiseXor<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('BitwiseXor', a, b);
}

/** `~x`, on integers. */
export function bitwiseNot<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Invert', x);
}

/** How many bits of each integer are set. */
export function bitwiseCount(x: Tensor): Tensor<'uint8'> {
  return unary('PopulationCount', x);
}

/** `x << count`. The count is limited to one less than the dtype's width. */
export function leftShift<D extends DType>(x: TensorLike<D>, count: TensorLike<D>): Tensor<D> {
  return binary('LeftShift', x, count);
}

/** `x >> count`, which keeps the sign of a signed dtype. The count is limited as for `leftShift`. */
export function rightShift<D extends DType>(x: TensorLike<D>, count: TensorLike<D>): Tensor<D> {
  return binary('RightShift', x, count);
}

/** The same bytes as another dtype. A narrower one adds a last axis, and a wider one consumes it. */
export function bitcast<D extends DType>(x: Tensor, dtype: D): Tensor<D> {
  return apply('Bitcast', [operand(x, 'Bitcast')], { type: dtype });
}
