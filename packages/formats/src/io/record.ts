import { crc32c, mask } from '../checkpoint/crc32c.js';
import { ByteWriter } from './byte-writer.js';

/** One record of a TFRecord file: the length and the data, each followed by its checksum. */
export function encodeRecord(data: Uint8Array): Uint8Array {
  const length = new ByteWriter().uint(8, data.length).finish();
  const record = new ByteWriter();
  for (const part of [length, data]) record.bytes(part).uint(4, mask(crc32c(part)));
  return record.finish();
}
