// Writes zip64 whatever the sizes, so that small archives take the same path as those over 4 GB.

import { Readable } from 'node:stream';
import { crc32, createDeflateRaw } from 'node:zlib';
import { ByteWriter } from '../io/byte-writer.js';
import { inChunks } from '../io/write.js';
import * as zip from './zip-format.js';

const VERSION = 45;
const UTF8_NAMES = 0x800;
/** 1 January 1980, so that equal arrays give equal files. */
const DATE = 0x21;

function totalLength(parts: readonly Uint8Array[]): number {
  return parts.reduce((total, { length }) => total + length, 0);
}

function record(member: zip.Member, isLocal: boolean): Uint8Array {
  const name = Buffer.from(member.name);
  const wide = isLocal ? [member.size, member.packedSize] : [member.size, member.packedSize, member.offset];
  const writer = new ByteWriter();
  if (isLocal) writer.uint(4, zip.LOCAL_HEADER);
  else writer.uint(4, zip.DIRECTORY_ENTRY).uint(2, VERSION);
  writer.uint(2, VERSION).uint(2, UTF8_NAMES).uint(2, member.method).uint(2, 0).uint(2, DATE);
  writer.uint(4, member.crc).uint(4, zip.ALL_ONES).uint(4, zip.ALL_ONES);
  writer.uint(2, name.length).uint(2, 4 + 8 * wide.length);
  // No comment, disk number or attributes.
  if (!isLocal) writer.bytes(new Uint8Array(10)).uint(4, zip.ALL_ONES);
  writer
    .bytes(name)
    .uint(2, zip.ZIP_64_EXTRA)
    .uint(2, 8 * wide.length);
  for (const value of wide) writer.uint(8, value);
  return writer.finish();
}

function endRecords(count: number, offset: number, length: number): Uint8Array {
  const writer = new ByteWriter();
  // NumPy knows an empty archive by its starting with the short record.
  if (count > 0) {
    writer.uint(4, zip.END_64).uint(8, 44).uint(2, VERSION).uint(2, VERSION).uint(8, 0);
    writer.uint(8, count).uint(8, count).uint(8, length).uint(8, offset);
    writer
      .uint(4, zip.END_64_LOCATOR)
      .uint(4, 0)
      .uint(8, offset + length)
      .uint(4, 1);
  }
  const shortCount = Math.min(count, 0xffff);
  writer.uint(4, zip.END).uint(4, 0).uint(2, shortCount).uint(2, shortCount);
  return writer.uint(4, Math.min(length, zip.ALL_ONES)).uint(4, Math.min(offset, zip.ALL_ONES)).uint(2, 0).finish();
}

/** Each of `files` is a name and the parts of its content. */
export async function* encodeZip(
  files: Iterable<readonly [string, readonly Uint8Array[]]>,
  compress: boolean,
): AsyncGenerator<Uint8Array> {
  const directory: Uint8Array[] = [];
  let offset = 0;
  for (const [name, parts] of files) {
    const chunks = parts.flatMap(inChunks);
    const packed: Uint8Array[] = compress ? await Readable.from(chunks).pipe(createDeflateRaw()).toArray() : chunks;
    const member = {
      name,
      method: compress ? zip.DEFLATED : zip.STORED,
      crc: chunks.reduce((crc, chunk) => crc32(chunk, crc), 0),
      size: totalLength(chunks),
      packedSize: totalLength(packed),
      offset,
    };
    const header = record(member, true);
    yield header;
    yield* packed;
    directory.push(record(member, false));
    offset += header.length + member.packedSize;
  }
  yield Buffer.concat([...directory, endRecords(directory.length, offset, totalLength(directory))]);
}
