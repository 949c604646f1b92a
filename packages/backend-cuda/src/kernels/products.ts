// Sums of products in a kernel of Haft's own.

import type { DType } from '@haft/core';
import { isHalf } from '@haft/core/internal';
import { cast, expression } from './scalar.js';

/** The type `T` of the running `total`. */
export function accumulatorOf(dtype: DType): DType {
  return isHalf(dtype) ? 'float32' : dtype;
}

export function addProduct(dtype: DType, a: string, b: string): string {
  const wide = accumulatorOf(dtype);
  return `
    const T left = ${cast(a, dtype, wide)};
    const T right = ${cast(b, dtype, wide)};
    const T product = ${expression('mul', wide, ['left', 'right'])};
    total = ${expression('add', wide, ['total', 'product'])};`;
}

export function roundedTotal(dtype: DType): string {
  return cast('total', accumulatorOf(dtype), dtype);
}
