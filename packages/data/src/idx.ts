// The IDX format of the MNIST files: two zero bytes, a type code, a rank, big-endian sizes, then big-endian elements.

import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { byteLength, formatType } from '@haft/core/internal';
import type { ReadOptions } from '@haft/formats';
import { attempt, MAX_READ_BYTES, swapByteOrder } from '@haft/formats/internal';
import { type DType, StatusError, Tensor } from '@haft/tensor';

const DTYPES: ReadonlyMap<number, DType> = new Map([
  [0x08, 'uint8'],
  [0x09, 'int8'],
  [0x0b, 'int16'],
  [0x0c, 'int32'],
  [0x0d, 'float32'],
  [0x0e, 'float64'],
]);

const GZIP_MAGIC = 0x1f8b;

function readUnpacked(path: string | URL): Promise<Buffer> {
  return attempt(`readIdx: cannot read ${path}`, async () => {
    const bytes = await readFile(path);
    const isGzip = bytes.length >= 2 && bytes.readUInt16BE(0) === GZIP_MAGIC;
    return isGzip ? promisify(gunzip)(bytes, { maxOutputLength: MAX_READ_BYTES }) : bytes;
  });
}

/** Reads an IDX file, plain or gzipped, as a tensor of the file's own dtype and shape. */
export async function readIdx(path: string | URL, { context }: ReadOptions = {}): Promise<Tensor> {
  const bytes = await readUnpacked(path);
  const dtype = bytes.length >= 4 && bytes.readUInt16BE(0) === 0 ? DTYPES.get(bytes[2]) : undefined;
  if (dtype === undefined) {
    const start = bytes.length === 0 ? 'is empty' : `starts with the bytes ${bytes.subarray(0, 4).toString('hex')}`;
    throw new StatusError('INVALID_ARGUMENT', `readIdx: ${path} is not an IDX file: it ${start}.`);
  }
  const rank = bytes[3];
  const headerLength = 4 + 4 * rank;
  if (bytes.length < headerLength) throw new StatusError('DATA_LOSS', `readIdx: ${path} ends inside its header.`);
  const type = { dtype, shape: Array.from({ length: rank }, (_, axis) => bytes.readUInt32BE(4 + 4 * axis)) };
  const elements = bytes.subarray(headerLength);
  if (elements.length !== byteLength(type)) {
    const sizes = `${formatType(type)}, which is ${byteLength(type)} bytes, but holds ${elements.length}`;
    throw new StatusError('DATA_LOSS', `readIdx: ${path} declares ${sizes}.`);
  }
  swapByteOrder(elements, dtype);
  return Tensor.fromBytes(elements, { ...type, context });
}
