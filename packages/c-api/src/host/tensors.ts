// Tensors to and from messages. A resource or a variant travels as the number of its handle.

import { type DType, ImmediateExecutionTensorHandle as Handle, type HostTensor, type Shape } from '@haft/core';
import { allocateHost, bytesOf, invalidArgument, isOpaque, viewAs } from '@haft/core/internal';
import { dataTypeOf, isReferenceType, normalizeBools, toDType } from '@haft/formats/internal';
import type { Reader, Reply } from './channel/lane.js';
import { lend, lookUp } from './channel/objects.js';
import { eager } from './runtime.js';

export function readDType(request: Reader): DType {
  const dataType = request.int();
  if (isReferenceType(dataType)) throw invalidArgument(`${dataType} is not the type of a tensor.`);
  return toDType(dataType, 'A tensor');
}

function readElements(request: Reader, dtype: DType, shape: Shape): HostTensor {
  if (dtype === 'string') {
    const { data } = allocateHost({ dtype, shape });
    return { dtype, shape, data: (data as Uint8Array[]).map(() => request.bytes().slice()) };
  }
  const bytes = request.bytes();
  normalizeBools(bytes, dtype);
  return { dtype, shape, data: viewAs(bytes, dtype) };
}

/** Unless it holds strings, it is a view of the request. */
export function readTensor(request: Reader): HostTensor {
  const dtype = readDType(request);
  if (isOpaque(dtype)) throw invalidArgument(`A ${dtype} tensor cannot be the value of an attribute.`);
  return readElements(request, dtype, request.shape() as Shape);
}

/** The handle is the caller's. */
export function readHandle(request: Reader): Handle {
  const [dtype, shape] = [readDType(request), request.shape() as Shape];
  return isOpaque(dtype)
    ? lookUp(request.int(), Handle).ref()
    : eager.createHandle(readElements(request, dtype, shape));
}

export function writeTensor(reply: Reply, { dtype, shape, data }: HostTensor): void {
  reply.int(dataTypeOf(dtype)).shape(shape);
  for (const bytes of Array.isArray(data) ? data : [bytesOf(data)]) reply.bytes(bytes);
}

/** Borrows the handle. */
export function writeValue(reply: Reply, handle: Handle): void {
  if (isOpaque(handle.dtype)) reply.int(dataTypeOf(handle.dtype)).shape(handle.shape).int(lend(handle.ref()));
  else writeTensor(reply, handle.resolve());
}
