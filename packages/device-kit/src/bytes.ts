import type { HostTensor, TensorType } from '@haft/core';
import { byteLength, bytesOf, formatType, invalidArgument, viewAs } from '@haft/core/internal';

/** The memory of a tensor's elements, not a copy. */
export function bytesOfTensor({ data }: HostTensor): Uint8Array {
  if (Array.isArray(data)) throw invalidArgument('bytesOfTensor: the elements of a string tensor have no fixed size.');
  return bytesOf(data);
}

/** The same memory as a tensor, unless it is misaligned and has to be copied. With no bytes, a new tensor of zeros. */
export function tensorOfBytes(type: TensorType, bytes: Uint8Array = new Uint8Array(byteLength(type))): HostTensor {
  const { dtype, shape } = type;
  if (bytes.length === byteLength(type)) return { dtype, shape, data: viewAs(bytes, dtype) };
  throw invalidArgument(`tensorOfBytes: ${formatType(type)} has ${byteLength(type)} bytes, not ${bytes.length}.`);
}
