// Checks that also hold under `jit`, where they run on every call and in their place among variable updates.

import type { DType } from '@haft/core';
import { apply, dispatch } from '../execution/dispatch.js';
import { int32Vector, operand, type TensorLike } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import type { Tensor } from '../tensor.js';

/** Throws INVALID_ARGUMENT unless every element of `condition` is true. The message shows `details`: text or tensors. */
export function assert(condition: TensorLike<'bool'>, ...details: TensorLike[]): void {
  scope(() => {
    const flat = apply('Reshape', [operand(condition, 'assert'), int32Vector([-1])]);
    const holds = apply('All', [flat, int32Vector([0])]);
    const shown = details.length > 0 ? details : ['the condition is false.'];
    dispatch('Assert', [holds, ...shown.map((detail) => operand(detail, 'assert'))]);
  });
}

/** Gives `x` back, but throws INVALID_ARGUMENT with `message` if it, or later its gradient, holds NaN or an infinity. */
export function checkNumerics<D extends DType>(x: Tensor<D>, message = 'checkNumerics'): Tensor<D> {
  return apply('CheckNumerics', [operand(x, 'CheckNumerics')], { message });
}
