// CRC-32C checksums, sixteen bytes a step.

const STEP = 16;
const CASTAGNOLI = 0x82f63b78;

/** Row k holds the checksum of each byte followed by k zeros. As a constant, it is read without bounds checks. */
const table = new Int32Array(256 * STEP);

function fillTable(): void {
  for (let byte = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CASTAGNOLI : 0);
    table[byte] = crc;
  }
  for (let i = 256; i < table.length; i++) table[i] = (table[i - 256] >>> 8) ^ table[table[i - 256] & 0xff];
}

function fold(word: number, row: number): number {
  const base = row * 256;
  return (
    table[base + 768 + (word & 0xff)] ^
    table[base + 512 + ((word >>> 8) & 0xff)] ^
    table[base + 256 + ((word >>> 16) & 0xff)] ^
    table[base + (word >>> 24)]
  );
}

/** The CRC-32C of `bytes`, or of whatever had the checksum `earlier` followed by them. */
export function crc32c(bytes: Uint8Array, earlier = 0): number {
  if (table[1] === 0) fillTable();
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const { length } = bytes;
  let crc = ~earlier;
  let i = 0;
  for (; i + STEP <= length; i += STEP) {
    // The word that waits for the last step comes last.
    crc =
      fold(view.getInt32(i + 4, true), 8) ^
      fold(view.getInt32(i + 8, true), 4) ^
      fold(view.getInt32(i + 12, true), 0) ^
      fold(view.getInt32(i, true) ^ crc, 12);
  }
  for (; i < length; i++) crc = (crc >>> 8) ^ table[(crc ^ bytes[i]) & 0xff];
  return ~crc >>> 0;
}

/** The form in which checkpoints store a checksum. */
export function mask(crc: number): number {
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}
