// Turns the arguments of friendly functions into the inputs of ops.

import type { DType, HostTensor, PartialShape } from '@haft/core';
import { encodeNumbers, invalidArgument, MAX_RANK } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import { describe, fromValues, isTypedArray } from '../values/from-values.js';
import type { TensorValues } from '../values/types.js';
import { apply } from './dispatch.js';

/** A tensor, or JavaScript values, which take the dtype of the tensor beside them. */
export type TensorLike<D extends DType = DType> = Tensor<D> | TensorValues;

/** A size, or under `jit`, a scalar tensor that holds one. */
export type Size = number | Tensor;

/** Sizes as a list or as an integer vector. */
export type ShapeLike = readonly Size[] | Tensor;

/** A tensor as it is; other values as `dtype`. A typed array keeps its own dtype, as tensors never promote. */
export function operand(value: TensorLike, op: string, dtype?: DType): Tensor | HostTensor {
  if (value instanceof Tensor) return value;
  // A tape or a trace may hold the constant for longer than the caller leaves the array alone.
  return isTypedArray(value) ? fromValues(value.slice(), op) : fromValues(value, op, dtype);
}

/** Operands that must all have one dtype: that of the first tensor among them. */
export function operands(values: readonly TensorLike[], op: string): (Tensor | HostTensor)[] {
  if (!Array.isArray(values)) throw invalidArgument(`${op}: expected a list of tensors, not ${describe(values)}.`);
  const dtype = values.find((value) => value instanceof Tensor)?.dtype;
  return values.map((value) => operand(value, op, dtype));
}

export function requireTensor<T>(value: T, op: string): T & Tensor {
  if (value instanceof Tensor) return value;
  throw invalidArgument(`${op}: expected a tensor, not ${describe(value)}. Make one with tensor().`);
}

/** It stops at lists that nest too deeply to be a tensor, which `operand` then refuses. */
function needsInt64(value: unknown, depth = 0): boolean {
  if (Array.isArray(value)) return depth > MAX_RANK || value.some((each) => needsInt64(each, depth + 1));
  return typeof value === 'bigint' || (typeof value === 'number' && Math.abs(value) >= 2 ** 31);
}

/** Sizes, axes or indices. JavaScript numbers become int32, or int64 if one of them needs it. */
export function integers(values: TensorLike | ShapeLike, op: string): Tensor | HostTensor {
  if (values instanceof Tensor) return values;
  if (Array.isArray(values) && values.some((value) => value instanceof Tensor)) {
    return apply('Pack', operands(values, op));
  }
  return operand(values as TensorValues, op, needsInt64(values) ? 'int64' : 'int32');
}

/** Runs `use` on `integers(values)`, and frees the tensor that a list with tensors in it was packed into. */
export function withIntegers<T>(values: ShapeLike, op: string, use: (input: Tensor | HostTensor) => T): T {
  const input = integers(values, op);
  try {
    return use(input);
  } finally {
    if (input !== values && input instanceof Tensor) input.dispose();
  }
}

export function int32Vector(values: readonly number[]): HostTensor {
  return encodeNumbers(values, 'int32', [values.length]);
}

export function unary<D extends DType>(op: string, x: Tensor): Tensor<D> {
  return apply(op, [operand(x, op)]);
}

export function binary<D extends DType>(op: string, a: TensorLike, b: TensorLike): Tensor<D> {
  return apply(op, a instanceof Tensor && b instanceof Tensor ? [a, b] : operands([a, b], op));
}

export function partialShapeOf(input: Tensor | HostTensor): PartialShape {
  return input instanceof Tensor ? input.partialShape : input.shape;
}
