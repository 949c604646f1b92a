// The contents of a V2 checkpoint with one data file.

import { bytesOf } from '@haft/core/internal';
import type { Snapshot } from '../io/named-tensors.js';
import { inChunks } from '../io/write.js';
import { dataTypeOf, encodeProto, shapeProtoOf } from '../proto/index.js';
import { crc32c, mask } from './crc32c.js';
import type { TableEntry } from './table/format.js';
import { encodeTable } from './table/writer.js';
import { BUNDLE_VERSION } from './v2.js';
import { encodeStrings } from './v2-strings.js';

/** The data file. Each tensor's index entry is added to `entries` once its bytes have been taken. */
export function* encodeData(snapshot: Snapshot, entries: TableEntry[]): Generator<Uint8Array> {
  let offset = 0n;
  for (const [key, handle] of snapshot) {
    const { dtype, shape, data } = handle.resolve();
    let { bytes, crc } = Array.isArray(data) ? encodeStrings(data) : { bytes: bytesOf(data), crc: 0 };
    for (const chunk of inChunks(bytes)) {
      if (dtype !== 'string') crc = crc32c(chunk, crc);
      yield chunk;
    }
    const size = BigInt(bytes.length);
    const entry = { dtype: dataTypeOf(dtype), shape: shapeProtoOf(shape), offset, size, crc32c: mask(crc) };
    entries.push({ key: Buffer.from(key), value: encodeProto('BundleEntryProto', entry) });
    offset += size;
  }
}

/** Every entry is in the first shard, so `numShards` decides only what the data file is called. */
export function encodeIndex(entries: readonly TableEntry[], numShards: number): Uint8Array {
  const header = encodeProto('BundleHeaderProto', { numShards, version: { producer: BUNDLE_VERSION } });
  return encodeTable([{ key: new Uint8Array(0), value: header }, ...entries]);
}
