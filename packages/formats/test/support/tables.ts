// Takes checkpoints apart and puts them together again with right checksums, to make files that TensorFlow would not.

import { readFileSync, writeFileSync } from 'node:fs';
import { crc32c, mask } from '../../src/checkpoint/crc32c.js';
import type { TableEntry } from '../../src/checkpoint/table/format.js';
import { Table } from '../../src/checkpoint/table/reader.js';
import { encodeTable } from '../../src/checkpoint/table/writer.js';
import { ByteReader } from '../../src/io/byte-reader.js';
import { ByteWriter } from '../../src/io/byte-writer.js';
import { withFile } from '../../src/io/read.js';
import { encodeProto, type Init, type Proto } from '../../src/proto/index.js';

export function readTable(path: string) {
  return withFile(path, async (file) => (await Table.open(file)).entries(file));
}

export function writeTable(path: string, entries: readonly TableEntry[]) {
  writeFileSync(path, encodeTable(entries));
}

export function checksum(bytes: Uint8Array) {
  return mask(crc32c(bytes));
}

export function shapeOf(...sizes: number[]) {
  return { dim: sizes.map((size) => ({ size: BigInt(size) })) };
}

export function writeBundle(
  prefix: string,
  entries: [string | Uint8Array, Init<Proto<'BundleEntryProto'>>][],
  data: Uint8Array,
  header: Init<Proto<'BundleHeaderProto'>> = {},
) {
  writeTable(`${prefix}.index`, [
    { key: Buffer.alloc(0), value: encodeProto('BundleHeaderProto', { numShards: 1, ...header }) },
    ...entries.map(([key, entry]) => ({ key: Buffer.from(key), value: encodeProto('BundleEntryProto', entry) })),
  ]);
  writeFileSync(`${prefix}.data-00000-of-00001`, data);
}

/** The block of a table that has one, which ends where the meta block starts. */
export function onlyBlock(path: string) {
  const file = readFileSync(path);
  return file.subarray(0, new ByteReader(file.subarray(-48), path).varint() - 5);
}

/** A table around any bytes as its one block. */
export function tableAround(block: Uint8Array, compression: number) {
  const file = new ByteWriter();
  const append = (bytes: Uint8Array, type: number) => {
    const place = new ByteWriter().varint(file.length).varint(bytes.length).finish();
    const typed = Buffer.concat([bytes, Uint8Array.of(type)]);
    file.bytes(typed).uint(4, checksum(typed));
    return place;
  };
  const place = append(block, compression);
  const index = append(Uint8Array.of(0, 1, place.length, 0xff, ...place, 0, 0, 0, 0, 1, 0, 0, 0), 0);
  return Buffer.concat([file.finish(), Buffer.concat([index, index], 40), Buffer.from('57fb808b247547db', 'hex')]);
}

/** Snappy with one literal. */
export function snappyLiteral(bytes: Uint8Array) {
  return new ByteWriter()
    .varint(bytes.length)
    .uint(1, 63 << 2)
    .uint(4, bytes.length - 1)
    .bytes(bytes)
    .finish();
}
