// Brings elements from a file into the form in which tensors store them, in place.

import type { DType } from '@haft/core';
import { dtypeSize, realDType } from '@haft/core/internal';

/** Kernels rely on a bool being 0 or 1. Other dtypes are left alone. */
export function normalizeBools(bytes: Uint8Array, dtype: DType): void {
  if (dtype !== 'bool') return;
  for (let i = 0; i < bytes.length; i++) bytes[i] = bytes[i] === 0 ? 0 : 1;
}

/** Turns big-endian elements into little-endian ones. */
export function swapByteOrder(bytes: Uint8Array, dtype: DType): void {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const size = dtypeSize(realDType(dtype));
  if (size === 2) buffer.swap16();
  else if (size === 4) buffer.swap32();
  else if (size === 8) buffer.swap64();
}
