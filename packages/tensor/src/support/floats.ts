import type { DType } from '@haft/core';
import { invalidArgument, isFloat, isHalf } from '@haft/core/internal';
import { requireTensor } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import type { Tensor } from '../tensor.js';

export function requireFloats<D extends DType>(x: Tensor<D>, op: string): Tensor<D> {
  const { dtype } = requireTensor(x, op);
  if (isFloat(dtype)) return x;
  throw invalidArgument(`${op}: expected floats, not ${dtype}. Convert them with cast().`);
}

/** Computes on floats, with half floats widened so that squares and sums do not overflow, and frees the temporaries. */
export function inFullPrecision<D extends DType>(x: Tensor<D>, op: string, compute: (x: Tensor) => Tensor): Tensor<D> {
  const { dtype } = requireFloats(x, op);
  return scope(() => (isHalf(dtype) ? compute(x.cast('float32')).cast(dtype) : (compute(x) as Tensor<D>)));
}
