// A string tensor in a V2 data file: the lengths as varints, their checksum, then the strings. The checksums are taken
// as if each length were four bytes.

import type { TensorType } from '@haft/core';
import { allocateHost, bytesOf } from '@haft/core/internal';
import { ByteReader } from '../io/byte-reader.js';
import { ByteWriter } from '../io/byte-writer.js';
import { swapByteOrder } from '../io/elements.js';
import { crc32c, mask } from './crc32c.js';

export function encodeStrings(strings: readonly Uint8Array[]): { bytes: Uint8Array; crc: number } {
  const writer = new ByteWriter();
  for (const { length } of strings) writer.varint(length);
  const lengthsEnd = writer.length;
  const crc = crc32c(bytesOf(Uint32Array.from(strings, ({ length }) => length)));
  writer.uint(4, mask(crc));
  for (const string of strings) writer.bytes(string);
  const bytes = writer.finish();
  return { bytes, crc: crc32c(bytes.subarray(lengthsEnd), crc) };
}

export function decodeStrings(
  bytes: Uint8Array,
  type: TensorType,
  isBigEndian: boolean,
  subject: string,
): { strings: Uint8Array[]; crc: number } {
  const reader = new ByteReader(bytes, subject);
  const strings = allocateHost(type).data as Uint8Array[];
  const lengths = Uint32Array.from(strings, () => reader.varint());
  const rest = bytes.subarray(reader.position);
  reader.bytes(4);
  for (let i = 0; i < strings.length; i++) strings[i] = reader.bytes(lengths[i]);
  if (isBigEndian) swapByteOrder(bytesOf(lengths), 'uint32');
  return { strings, crc: crc32c(rest, crc32c(bytesOf(lengths))) };
}
