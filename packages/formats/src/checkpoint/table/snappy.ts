// Snappy's raw format: the unpacked length, then literals and copies of earlier output.

import { ByteReader } from '../../io/byte-reader.js';
import { dataLoss } from '../../io/errors.js';
import { MAX_READ_BYTES } from '../../io/read.js';

/** The densest element copies 64 bytes with 3. */
const MAX_RATIO = 22;
const LONGEST_SHORT_LITERAL = 60;

export function unsnappy(packed: Uint8Array, subject: string): Uint8Array {
  const damaged = (): Error => dataLoss(`${subject} is damaged: a Snappy block in it does not unpack.`);
  const reader = new ByteReader(packed, subject);
  const total = reader.varint();
  if (total > Math.min(MAX_RATIO * packed.length, MAX_READ_BYTES)) throw damaged();
  const output = new Uint8Array(total);
  let end = 0;
  while (reader.remaining > 0) {
    const tag = reader.uint(1);
    const kind = tag & 3;
    let length = (tag >>> 2) + 1;
    if (kind === 0) {
      if (length > LONGEST_SHORT_LITERAL) length = reader.uint(length - LONGEST_SHORT_LITERAL) + 1;
      if (end + length > total) throw damaged();
      output.set(reader.bytes(length), end);
    } else {
      if (kind === 1) length = ((tag >>> 2) & 7) + 4;
      const distance = kind === 1 ? (tag >>> 5) * 256 + reader.uint(1) : reader.uint(kind === 2 ? 2 : 4);
      if (distance === 0 || distance > end || end + length > total) throw damaged();
      // A copy may overlap itself, which repeats a pattern.
      for (let i = end; i < end + length; i++) output[i] = output[i - distance];
    }
    end += length;
  }
  if (end !== total) throw damaged();
  return output;
}
