// A safetensors file is the length of its header in 8 bytes, the header in JSON, and the tensors' bytes without gaps.

import { type DType, StatusError, type TensorType } from '@haft/core';
import { byteLength, formatType, invalidArgument } from '@haft/core/internal';
import { isPlainObject } from '@haft/tensor/internal';
import { dataLoss } from '../io/errors.js';
import { HeapBudget } from '../io/heap-budget.js';
import type { InputFile } from '../io/read.js';

const CODES: ReadonlyMap<DType, string> = new Map([
  ['bool', 'BOOL'],
  ['uint8', 'U8'],
  ['int8', 'I8'],
  ['uint16', 'U16'],
  ['int16', 'I16'],
  ['uint32', 'U32'],
  ['int32', 'I32'],
  ['uint64', 'U64'],
  ['int64', 'I64'],
  ['float8_e5m2', 'F8_E5M2'],
  ['float8_e4m3fn', 'F8_E4M3'],
  ['float16', 'F16'],
  ['bfloat16', 'BF16'],
  ['float32', 'F32'],
  ['float64', 'F64'],
  ['complex64', 'C64'],
]);

const METADATA = '__metadata__';
const PREFIX_BYTES = 8;
/** The reference implementation's limit. */
const MAX_HEADER_BYTES = 100_000_000;

/** How files start that are mistaken for safetensors, and what to do with each. */
const LOOKALIKES: readonly (readonly [start: string, explanation: string])[] = [
  ['version https://git-lfs', 'it is a Git LFS pointer. Fetch the real file with git lfs pull'],
  ['PK\x03\x04', 'it is a zip file, as torch.save and np.savez write. In Python, use safetensors to save it again'],
  ['\x89HDF', 'it is an HDF5 file. In Python, use safetensors to save it again'],
  ['{', 'it is JSON. If it is the index of a sharded model, read each file that it lists'],
];

export type Metadata = Readonly<Record<string, string>>;

export interface Entry extends TensorType {
  /** From the start of the file. */
  readonly offset: number;
}

export interface Header {
  readonly entries: ReadonlyMap<string, Entry>;
  readonly metadata: Metadata;
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((each) => Number.isSafeInteger(each) && each >= 0);
}

function isMetadata(value: unknown): value is Metadata {
  return isPlainObject(value) && Object.values(value).every((each) => typeof each === 'string');
}

async function readJson(file: InputFile): Promise<{ json: Record<string, unknown>; dataOffset: number }> {
  const start = Buffer.from(await file.read(0, Math.min(file.size, 32)));
  const length = start.length > PREFIX_BYTES ? Number(start.readBigUInt64LE()) : Infinity;
  if (length > MAX_HEADER_BYTES) {
    if (length <= file.size - PREFIX_BYTES) {
      throw invalidArgument(`${file.path} has a header of ${length} bytes, and the limit is ${MAX_HEADER_BYTES}.`);
    }
    const known = LOOKALIKES.find(([text]) => start.toString('latin1').startsWith(text));
    const seen = file.size === 0 ? 'it is empty' : `it starts with the bytes ${start.toString('hex', 0, PREFIX_BYTES)}`;
    throw invalidArgument(`${file.path} is not a safetensors file: ${known?.[1] ?? seen}.`);
  }
  const bytes = await file.read(PREFIX_BYTES, length);
  new HeapBudget(`The header of ${file.path}`).spendOnText(bytes);
  try {
    const json: unknown = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
    if (isPlainObject(json)) return { json, dataOffset: PREFIX_BYTES + length };
  } catch {
    // The parser's own message would quote binary data.
  }
  throw dataLoss(`${file.path} is damaged, or is not a safetensors file: its header is not a JSON object.`);
}

function parseEntry(value: unknown, dataOffset: number, subject: string): Entry {
  const { dtype: code, shape, data_offsets: range } = isPlainObject(value) ? value : ({} as Record<string, unknown>);
  if (typeof code !== 'string' || !isCounts(shape) || !isCounts(range) || range.length !== 2) {
    throw dataLoss(`${subject} lacks a valid dtype, shape or data_offsets.`);
  }
  const dtype = [...CODES].find(([, each]) => each === code)?.[0];
  if (dtype === undefined)
    throw new StatusError('UNIMPLEMENTED', `${subject} has the dtype ${code}, which Haft lacks.`);
  const type = { dtype, shape };
  const stored = range[1] - range[0];
  if (stored === byteLength(type)) return { ...type, offset: dataOffset + range[0] };
  throw dataLoss(`${subject} declares ${formatType(type)}, which is ${byteLength(type)} bytes, but holds ${stored}.`);
}

/** Overlaps would let a small file ask for any amount of memory. */
function checkLayout(file: InputFile, entries: Header['entries'], dataOffset: number): void {
  const inOrder = [...entries].sort(([, a], [, b]) => a.offset - b.offset || byteLength(a) - byteLength(b));
  let end = dataOffset;
  for (const [name, entry] of inOrder) {
    if (entry.offset !== end) throw dataLoss(`'${name}' in ${file.path} overlaps another tensor, or follows a gap.`);
    end += byteLength(entry);
  }
  if (end === file.size) return;
  const problem = end > file.size ? 'cut short' : 'too long';
  throw dataLoss(`${file.path} is ${problem}: it has ${file.size} bytes, but its header declares ${end}.`);
}

export async function readHeader(file: InputFile): Promise<Header> {
  const { json, dataOffset } = await readJson(file);
  const metadata = json[METADATA] ?? {};
  if (!isMetadata(metadata)) throw dataLoss(`The metadata of ${file.path} is not an object of strings.`);
  const entries = new Map<string, Entry>();
  for (const [name, value] of Object.entries(json)) {
    if (name !== METADATA) entries.set(name, parseEntry(value, dataOffset, `'${name}' in ${file.path}`));
  }
  checkLayout(file, entries, dataOffset);
  return { entries, metadata };
}

/** All that comes before the bytes of the tensors, which must follow in this order. */
export function encodeHeader(
  tensors: Iterable<readonly [string, TensorType]>,
  metadata: unknown,
  op: string,
): Uint8Array {
  if (metadata !== undefined && !isMetadata(metadata)) {
    throw invalidArgument(`${op}: metadata must be an object of strings. Use JSON.stringify for other values.`);
  }
  let end = 0;
  const entries = Array.from(tensors, ([name, { dtype, shape }]) => {
    if (name === METADATA) throw invalidArgument(`${op}: the format reserves the name '${METADATA}'.`);
    if (!CODES.has(dtype)) throw invalidArgument(`${op}: '${name}' is ${dtype}, which safetensors lacks.`);
    const start = end;
    end += byteLength({ dtype, shape });
    return [name, { dtype: CODES.get(dtype), shape, data_offsets: [start, end] }] as const;
  });
  const json = JSON.stringify({ [METADATA]: metadata, ...Object.fromEntries(entries) });
  // Spaces align the first tensor.
  const length = Math.ceil(Buffer.byteLength(json) / PREFIX_BYTES) * PREFIX_BYTES;
  if (length > MAX_HEADER_BYTES) {
    throw invalidArgument(`${op}: the names and metadata take ${length} bytes, over the limit of ${MAX_HEADER_BYTES}.`);
  }
  const header = Buffer.alloc(PREFIX_BYTES + length, ' ');
  header.writeBigUInt64LE(BigInt(length));
  header.write(json, PREFIX_BYTES);
  return header;
}
