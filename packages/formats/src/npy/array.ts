// One array in the .npy format, whether it is a file or a member of an archive.

import { type HostTensor, type ImmediateExecutionTensorHandle, StatusError, type TensorType } from '@haft/core';
import { allocateHost, bytesOf, elementCount, formatType, invalidArgument } from '@haft/core/internal';
import { type Context, Tensor, transpose } from '@haft/tensor';
import { ChunkReader } from '../io/chunk-reader.js';
import { normalizeBools, swapByteOrder } from '../io/elements.js';
import { dataLoss } from '../io/errors.js';
import { CHUNK_BYTES, MAX_READ_BYTES } from '../io/read.js';
import { descrOf, encodeHeader, type Header, readHeader } from './header.js';
import { decodeString, encodeStrings } from './strings.js';

async function readStrings(input: ChunkReader, header: Header, type: TensorType, subject: string): Promise<HostTensor> {
  if (input.remaining > MAX_READ_BYTES) {
    throw new StatusError('RESOURCE_EXHAUSTED', `${subject} has more than the limit of 2 GiB of strings.`);
  }
  const bytes = await input.take(input.remaining);
  await input.finish();
  if (header.isUnicode && header.isBigEndian) swapByteOrder(bytes, 'uint32');
  const tensor = allocateHost(type);
  const strings = tensor.data as Uint8Array[];
  for (let i = 0; i < strings.length; i++) strings[i] = decodeString(bytes, i, header, subject);
  return tensor;
}

async function readNumbers(
  input: ChunkReader,
  header: Header,
  type: TensorType,
  context: Context,
): Promise<ImmediateExecutionTensorHandle> {
  const buffer = new Uint8Array(Math.min(input.remaining, CHUNK_BYTES));
  const upload = context.startUpload(type);
  try {
    for (let offset = 0; input.remaining > 0; offset += buffer.length) {
      const chunk = await input.fill(buffer.subarray(0, input.remaining));
      if (header.isBigEndian) swapByteOrder(chunk, type.dtype);
      normalizeBools(chunk, type.dtype);
      upload.write(offset, chunk);
    }
    await input.finish();
  } catch (error) {
    upload.abandon();
    throw error;
  }
  return upload.finish();
}

async function readFrom(input: ChunkReader, context: Context, subject: string): Promise<Tensor> {
  const header = await readHeader(input, subject);
  const count = elementCount(header.shape);
  // Strings of no width would let a few bytes declare any number of them.
  const size = count * Math.max(header.itemBytes, 1);
  if (size !== input.remaining) {
    throw dataLoss(`${subject} declares ${formatType(header)}, which is ${size} bytes, but holds ${input.remaining}.`);
  }
  const isReversed = header.isFortranOrder && header.shape.length > 1;
  const type = { dtype: header.dtype, shape: isReversed ? header.shape.toReversed() : header.shape };
  const stored = new Tensor(
    type.dtype === 'string'
      ? context.createHandle(await readStrings(input, header, type, subject))
      : await readNumbers(input, header, type, context),
  );
  if (!isReversed) return stored;
  try {
    return transpose(stored, [...type.shape.keys()].reverse());
  } finally {
    stored.dispose();
  }
}

export async function readArray(
  chunks: AsyncGenerator<Uint8Array>,
  length: number,
  context: Context,
  subject: string,
): Promise<Tensor> {
  try {
    return await readFrom(new ChunkReader(chunks, length, subject), context, subject);
  } finally {
    await chunks.return(undefined);
  }
}

/** The header and the elements. */
export function encodeArray({ dtype, shape, data }: HostTensor, subject: string): Uint8Array[] {
  const { descr, bytes } = Array.isArray(data)
    ? encodeStrings(data, subject)
    : { descr: descrOf(dtype), bytes: bytesOf(data) };
  if (descr === undefined) throw invalidArgument(`${subject} is ${dtype}, which NumPy lacks. Cast it first.`);
  return [encodeHeader(descr, shape), bytes];
}
