// The start of a .npy file: a magic string, a version, a length, and a Python dictionary as text.

import type { DType, Shape, TensorType } from '@haft/core';
import { checkShape, dtypeSize, invalidArgument, unimplemented } from '@haft/core/internal';
import { ByteReader } from '../io/byte-reader.js';
import { ByteWriter } from '../io/byte-writer.js';
import type { ChunkReader } from '../io/chunk-reader.js';
import { dataLoss } from '../io/errors.js';

const MAGIC = '\x93NUMPY';
const ALIGNMENT = 64;
/** NumPy's own limit. */
const MAX_HEADER_BYTES = 10_000;

const DTYPES: ReadonlyMap<string, DType> = new Map([
  ['b1', 'bool'],
  ['i1', 'int8'],
  ['i2', 'int16'],
  ['i4', 'int32'],
  ['i8', 'int64'],
  ['u1', 'uint8'],
  ['u2', 'uint16'],
  ['u4', 'uint32'],
  ['u8', 'uint64'],
  ['f2', 'float16'],
  ['f4', 'float32'],
  ['f8', 'float64'],
  ['c8', 'complex64'],
  ['c16', 'complex128'],
]);

export interface ElementFormat {
  readonly dtype: DType;
  readonly itemBytes: number;
  readonly isBigEndian: boolean;
  /** Whether strings are UTF-32, rather than bytes. */
  readonly isUnicode: boolean;
}

export interface Header extends ElementFormat, TensorType {
  readonly isFortranOrder: boolean;
}

function parseDescr(descr: string, subject: string): ElementFormat {
  const [, order, kind, size] = /^([<>|=]?)([a-zA-Z])(\d{0,9})$/.exec(descr) ?? [];
  if (kind === 'O') {
    throw invalidArgument(
      `${subject} holds pickled Python objects, which Haft does not read because a pickle can run code. ` +
        'Save numbers or text instead, as with array.astype(np.float32) or array.astype(str).',
    );
  }
  const dtype = kind === 'S' || kind === 'U' ? 'string' : DTYPES.get(kind + size);
  if (dtype === undefined) {
    throw unimplemented(`${subject} has the dtype '${descr}', which Haft lacks. Convert it with astype before saving.`);
  }
  return {
    dtype,
    itemBytes: Number(size) * (kind === 'U' ? 4 : 1),
    isBigEndian: order === '>',
    isUnicode: kind === 'U',
  };
}

function parseDictionary(text: string, subject: string): Header {
  const field = (name: string, value: string): string | undefined =>
    new RegExp(`['"]${name}['"]\\s*:\\s*${value}`).exec(text)?.[1];
  if (field('descr', '(\\[)') !== undefined) {
    throw unimplemented(`${subject} holds records, which Haft lacks. Save each field as an array of its own.`);
  }
  const descr = field('descr', `['"]([^'"]*)['"]`);
  const order = field('fortran_order', '(True|False)\\b');
  const sizes = field('shape', '\\(([^)]*)\\)')
    ?.split(',')
    .map((size) => size.trim());
  if (sizes?.at(-1) === '') sizes.pop();
  // Python 2 ends a long integer with an L.
  if (descr === undefined || order === undefined || !sizes?.every((size) => /^\d+L?$/.test(size))) {
    throw dataLoss(`${subject} is damaged: its header reads ${JSON.stringify(text.trim().slice(0, 100))}.`);
  }
  const shape = sizes.map((size) => Number.parseInt(size, 10));
  checkShape(shape, subject);
  return { ...parseDescr(descr, subject), shape, isFortranOrder: order === 'True' };
}

function latin1(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('latin1');
}

export async function readHeader(input: ChunkReader, subject: string): Promise<Header> {
  const magic = latin1(await input.take(Math.min(MAGIC.length, input.remaining)));
  if (magic !== MAGIC) {
    const advice = magic.startsWith('PK') ? 'it is a zip archive. Use readNpz' : 'it does not start as one does';
    throw invalidArgument(`${subject} is not a .npy file: ${advice}.`);
  }
  const [major, minor] = await input.take(2);
  if (major < 1 || major > 3) throw unimplemented(`${subject} has version ${major}.${minor} of the .npy format.`);
  const width = major === 1 ? 2 : 4;
  const length = new ByteReader(await input.take(width), subject).uint(width);
  if (length > MAX_HEADER_BYTES) {
    throw invalidArgument(`${subject} declares a header of ${length} bytes, and the limit is ${MAX_HEADER_BYTES}.`);
  }
  return parseDictionary(latin1(await input.take(length)), subject);
}

/** Undefined if NumPy has no such dtype. */
export function descrOf(dtype: DType): string | undefined {
  const code = [...DTYPES].find(([, each]) => each === dtype)?.[0];
  return code && (dtypeSize(dtype) === 1 ? '|' : '<') + code;
}

export function encodeHeader(descr: string, shape: Shape): Uint8Array {
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const dictionary = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const start = new ByteWriter().bytes(Buffer.from(MAGIC, 'latin1')).uint(1, 1).uint(1, 0);
  const before = start.length + 2;
  const length = Math.ceil((before + dictionary.length + 1) / ALIGNMENT) * ALIGNMENT - before;
  return start
    .uint(2, length)
    .bytes(Buffer.from(`${dictionary.padEnd(length - 1)}\n`))
    .finish();
}
