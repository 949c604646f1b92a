// The IDX format of the MNIST files: two zero bytes, a type code, a rank, big-endian sizes, then big-endian elements.

import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { byteLength, dtypeSize, formatType } from '@haft/core/internal';
import { type Context, type DType, type StatusCode, StatusError, Tensor } from '@haft/tensor';

const DTYPES: ReadonlyMap<number, DType> = new Map([
  [0x08, 'uint8'],
  [0x09, 'int8'],
  [0x0b, 'int16'],
  [0x0c, 'int32'],
  [0x0d, 'float32'],
  [0x0e, 'float64'],
]);

const GZIP_MAGIC = 0x1f8b;
/** Node reads no larger file, and a compressed one may not unpack to more. */
const MAX_BYTES = 2 ** 31 - 1;

const FILE_ERRORS: Readonly<Record<string, StatusCode>> = {
  ENOENT: 'NOT_FOUND',
  EACCES: 'PERMISSION_DENIED',
  ERR_FS_FILE_TOO_LARGE: 'RESOURCE_EXHAUSTED',
  ERR_BUFFER_TOO_LARGE: 'RESOURCE_EXHAUSTED',
  Z_BUF_ERROR: 'DATA_LOSS',
  Z_DATA_ERROR: 'DATA_LOSS',
};

async function readUnpacked(path: string | URL): Promise<Buffer> {
  try {
    const bytes = await readFile(path);
    const isGzip = bytes.length >= 2 && bytes.readUInt16BE(0) === GZIP_MAGIC;
    return isGzip ? await promisify(gunzip)(bytes, { maxOutputLength: MAX_BYTES }) : bytes;
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new StatusError(FILE_ERRORS[code] ?? 'INVALID_ARGUMENT', `readIdx: cannot read ${path}: ${message}`, {
      cause: error,
    });
  }
}

function toLittleEndian(bytes: Buffer, elementSize: number): Buffer {
  if (elementSize === 2) return bytes.swap16();
  if (elementSize === 4) return bytes.swap32();
  return elementSize === 8 ? bytes.swap64() : bytes;
}

export interface ReadOptions {
  readonly context?: Context;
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
  return Tensor.fromBytes(toLittleEndian(elements, dtypeSize(dtype)), { ...type, context });
}
