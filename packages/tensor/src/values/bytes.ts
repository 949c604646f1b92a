// Tensors as little-endian bytes, which is how every platform that Node runs Haft on stores them.

import type { DType, HostTensor, Shape } from '@haft/core';
import {
  byteLength,
  bytesOf,
  checkShape,
  elementCount,
  formatType,
  invalidArgument,
  viewAs,
} from '@haft/core/internal';
import { checkDType, describe } from './from-values.js';

/** A string tensor has a byte array for each element. */
export type BytesOf<D extends DType> = D extends 'string' ? Uint8Array[] : Uint8Array;

export function toBytes({ data }: HostTensor): BytesOf<DType> {
  return Array.isArray(data) ? data : bytesOf(data);
}

/** The result may share memory with `bytes`. */
export function fromBytes(bytes: Uint8Array | readonly Uint8Array[], dtype: DType, shape: Shape): HostTensor {
  const op = 'Tensor.fromBytes';
  checkDType(dtype, op);
  checkShape(shape, op);
  const type = { dtype, shape: [...shape] };
  if (dtype === 'string') {
    const count = elementCount(shape);
    if (Array.isArray(bytes) && bytes.length === count && bytes.every((each) => each instanceof Uint8Array)) {
      return { ...type, data: bytes.map((each) => new Uint8Array(each)) };
    }
    throw invalidArgument(`${op}: ${formatType(type)} takes a list of ${count} Uint8Arrays, not ${describe(bytes)}.`);
  }
  if (!(bytes instanceof Uint8Array) || bytes.length !== byteLength(type)) {
    const found = bytes instanceof Uint8Array ? `${bytes.length}` : describe(bytes);
    throw invalidArgument(`${op}: ${formatType(type)} takes a Uint8Array of ${byteLength(type)} bytes, not ${found}.`);
  }
  // Kernels rely on a bool being 0 or 1.
  return {
    ...type,
    data: dtype === 'bool' ? Uint8Array.from(bytes, (byte) => (byte === 0 ? 0 : 1)) : viewAs(bytes, dtype),
  };
}
