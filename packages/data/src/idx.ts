// The IDX format of the MNIST files: two zero bytes, a type code, a rank, big-endian sizes, then big-endian elements.

import { readFile } from 'node:fs/promises';
import { createGunzip } from 'node:zlib';
import type { TensorType } from '@haft/core';
import { byteLength, formatType } from '@haft/core/internal';
import type { ReadOptions } from '@haft/formats';
import { attempt, contextOf, MAX_READ_BYTES, swapByteOrder, toPath } from '@haft/formats/internal';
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
const CHUNK_BYTES = 2 ** 20;

/** Undefined until the bytes hold a whole header. */
function parseHeader(bytes: Buffer, path: string): { type: TensorType; length: number } | undefined {
  if (bytes.length < 4) return undefined;
  const dtype = bytes.readUInt16BE(0) === 0 ? DTYPES.get(bytes[2]) : undefined;
  if (dtype === undefined) throw notIdx(bytes, path);
  const length = 4 + 4 * bytes[3];
  if (bytes.length < length) return undefined;
  const shape = Array.from({ length: bytes[3] }, (_, axis) => bytes.readUInt32BE(4 + 4 * axis));
  return { type: { dtype, shape }, length };
}

function notIdx(bytes: Buffer, path: string): StatusError {
  const start = bytes.length === 0 ? 'is empty' : `starts with the bytes ${bytes.subarray(0, 4).toString('hex')}`;
  return new StatusError('INVALID_ARGUMENT', `readIdx: ${path} is not an IDX file: it ${start}.`);
}

function wrongSize(type: TensorType, held: number | 'more', path: string): StatusError {
  const sizes = `${formatType(type)}, which is ${byteLength(type)} bytes, but holds ${held}`;
  return new StatusError('DATA_LOSS', `readIdx: ${path} declares ${sizes}.`);
}

/** It unpacks no more than the header declares. */
async function unpack(packed: Buffer, path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  let header: ReturnType<typeof parseHeader>;
  for await (const chunk of createGunzip({ chunkSize: CHUNK_BYTES }).end(packed)) {
    chunks.push(chunk);
    size += chunk.length;
    header ??= parseHeader(Buffer.concat(chunks), path);
    if (header === undefined) continue;
    const declared = header.length + byteLength(header.type);
    if (declared > MAX_READ_BYTES) {
      const problem = `declares ${formatType(header.type)}, and the limit is 2 GiB`;
      throw new StatusError('RESOURCE_EXHAUSTED', `readIdx: ${path} ${problem}.`);
    }
    if (size > declared) throw wrongSize(header.type, 'more', path);
  }
  return Buffer.concat(chunks);
}

function readUnpacked(path: string): Promise<Buffer> {
  return attempt(`readIdx: cannot read ${path}`, async () => {
    const bytes = await readFile(path);
    return bytes.length >= 2 && bytes.readUInt16BE(0) === GZIP_MAGIC ? unpack(bytes, path) : bytes;
  });
}

/** Reads an IDX file, plain or gzipped, as a tensor of the file's own dtype and shape. */
export async function readIdx(file: string | URL, options?: ReadOptions): Promise<Tensor> {
  const [path, context] = [toPath(file, 'readIdx'), contextOf(options, 'readIdx')];
  const bytes = await readUnpacked(path);
  if (bytes.length < 4) throw notIdx(bytes, path);
  const header = parseHeader(bytes, path);
  if (header === undefined) throw new StatusError('DATA_LOSS', `readIdx: ${path} ends inside its header.`);
  const elements = bytes.subarray(header.length);
  if (elements.length !== byteLength(header.type)) throw wrongSize(header.type, elements.length, path);
  swapByteOrder(elements, header.type.dtype);
  return Tensor.fromBytes(elements, { ...header.type, context });
}
