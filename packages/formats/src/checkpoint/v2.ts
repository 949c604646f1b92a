// The V2 format. PREFIX.index is a table from each key to a range of a data file; its empty key holds a header.

import type { TensorType } from '@haft/core';
import { byteLength, elementCount, formatType, sameShape, unimplemented } from '@haft/core/internal';
import { normalizeBools, swapByteOrder } from '../io/elements.js';
import { dataLoss } from '../io/errors.js';
import { checkRange, type FileAccess, type InputFile, sizeOf, withFile } from '../io/read.js';
import { decodeProto, type Proto, toShape } from '../proto/index.js';
import { crc32c, mask } from './crc32c.js';
import { dataPath, indexPath } from './paths.js';
import { sliceKey } from './slice-key.js';
import { type Box, toBox, wholeBox } from './slices.js';
import { type Catalog, type Elements, type Piece, type StoredTensor, storedTensor } from './stored.js';
import type { TableEntry } from './table/format.js';
import { Table } from './table/reader.js';
import { decodeStrings } from './v2-strings.js';

export const BUNDLE_VERSION = 1;
const BIG_ENDIAN = 1;

type Entry = Proto<'BundleEntryProto'>;

interface Bundle {
  readonly prefix: string;
  readonly files: FileAccess;
  readonly header: Proto<'BundleHeaderProto'>;
  /** The encoded entries of slices, by their keys in hexadecimal. */
  readonly slices: ReadonlyMap<string, Uint8Array>;
}

export async function readIndex(prefix: string): Promise<{ header: Bundle['header']; entries: TableEntry[] }> {
  const path = indexPath(prefix);
  const [first, ...entries] = await withFile(path, async (file) => (await Table.open(file)).entries(file));
  if (first?.key.length !== 0) throw dataLoss(`${path} is not a checkpoint's index: it has no header.`);
  return { header: decodeProto('BundleHeaderProto', first.value, path), entries };
}

/** Returns the checksum of what was read. */
async function readElements(
  file: InputFile,
  entry: Entry,
  type: TensorType,
  isBigEndian: boolean,
  consume: (elements: Elements) => void,
): Promise<number> {
  const [offset, size] = [Number(entry.offset), Number(entry.size)];
  if (type.dtype === 'string') {
    const { strings, crc } = decodeStrings(await file.read(offset, size), type, isBigEndian, file.path);
    consume(strings);
    return crc;
  }
  let crc = 0;
  await file.lendChunks(offset, size, (chunk) => {
    crc = crc32c(chunk, crc);
    if (isBigEndian) swapByteOrder(chunk, type.dtype);
    normalizeBools(chunk, type.dtype);
    consume(chunk);
  });
  return crc;
}

/** `claimed` counts the bytes that the tensor's pieces take of each file, lest many of them name the same few. */
function piece(bundle: Bundle, key: string, entry: Entry, type: TensorType, box: Box, claimed: number[]): Piece {
  const { prefix, header, files } = bundle;
  const locate: Piece['locate'] = async () => {
    const size = Number(entry.size);
    const hasRightSize = type.dtype === 'string' ? size >= elementCount(type.shape) : size === byteLength(type);
    if (!hasRightSize || entry.shardId < 0 || entry.shardId >= header.numShards) {
      const place = `${size} bytes in shard ${entry.shardId} of ${header.numShards}`;
      throw dataLoss(`${indexPath(prefix)} is damaged: it gives '${key}', a ${formatType(type)}, ${place}.`);
    }
    const path = dataPath(prefix, entry.shardId, header.numShards);
    claimed[entry.shardId] = (claimed[entry.shardId] ?? 0) + size;
    const file = { path, size: await files.sizeOf(path) };
    checkRange(file, Number(entry.offset), size);
    checkRange(file, 0, claimed[entry.shardId]);
    return async (consume) => {
      const isBigEndian = header.endianness === BIG_ENDIAN;
      const crc = await files.withFile(path, (file) => readElements(file, entry, type, isBigEndian, consume));
      if (mask(crc) === entry.crc32c) return;
      throw dataLoss(`${path} is damaged, or was saved again after it was opened: '${key}' fails its checksum.`);
    };
  };
  return { box, locate };
}

function describeEntry(bundle: Bundle, key: string, encoded: Uint8Array): StoredTensor {
  const subject = `'${key}' in ${indexPath(bundle.prefix)}`;
  const entry = decodeProto('BundleEntryProto', encoded, subject);
  return storedTensor(entry.dtype, entry.shape, subject, (type) => {
    const claimed: number[] = [];
    if (entry.slices.length === 0) return [piece(bundle, key, entry, type, wholeBox(type.shape), claimed)];
    return entry.slices.map((slice) => {
      const box = toBox(slice, type.shape, subject);
      const found = bundle.slices.get(sliceKey(key, slice).toString('hex'));
      const part = found && decodeProto('BundleEntryProto', found, subject);
      if (part?.dtype !== entry.dtype || !sameShape(toShape(part.shape, subject), box.shape)) {
        throw dataLoss(`${subject} is damaged: one of its slices is missing, or has another dtype or shape.`);
      }
      return piece(bundle, key, part, { dtype: type.dtype, shape: box.shape }, box, claimed);
    });
  });
}

export async function openV2(prefix: string, files: FileAccess = { sizeOf, withFile }): Promise<Catalog> {
  const { header, entries } = await readIndex(prefix);
  const needed = header.version?.minConsumer ?? 0;
  if (needed > BUNDLE_VERSION) {
    throw unimplemented(`${indexPath(prefix)} needs a reader of version ${needed}, and Haft's is ${BUNDLE_VERSION}.`);
  }
  const slices = new Map<string, Uint8Array>();
  const bundle = { prefix, header, slices, files };
  const catalog = new Map<string, StoredTensor>();
  for (const { key, value } of entries) {
    const text = Buffer.from(key).toString(key[0] === 0 ? 'hex' : 'utf8');
    if (key[0] === 0) slices.set(text, value);
    else catalog.set(text, describeEntry(bundle, text, value));
  }
  return catalog;
}
