// Code points to bytes and back, in the encodings that TensorFlow both reads and writes.

import { encodeText } from './bytes.js';

export const ENCODINGS = ['UTF-8', 'UTF-16-BE', 'UTF-32-BE'] as const;
export type Encoding = (typeof ENCODINGS)[number];

/** Stands for bytes that spell no code point. */
export const MALFORMED = -1;

/** A code point or `MALFORMED`, and how many bytes it took. */
type Decoded = readonly [codePoint: number, length: number];

export function isScalarValue(codePoint: number): boolean {
  return codePoint >= 0 && codePoint <= 0x10ffff && (codePoint < 0xd800 || codePoint > 0xdfff);
}

/** A scalar value that is not one of Unicode's noncharacters. */
export function isCharacter(codePoint: number): boolean {
  return isScalarValue(codePoint) && (codePoint & 0xfffe) !== 0xfffe && (codePoint < 0xfdd0 || codePoint > 0xfdef);
}

/** A malformed character takes the bytes that could still have become a valid one, and at least one. */
function decodeUtf8(bytes: Uint8Array, start: number): Decoded {
  const lead = bytes[start];
  if (lead < 0x80) return [lead, 1];
  if (lead < 0xc2 || lead > 0xf4) return [MALFORMED, 1];
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates, and what lies beyond Unicode.
  let lowest = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  let highest = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  let codePoint = lead & (0x7f >> length);
  for (let taken = 1; taken < length; taken++) {
    const byte = bytes[start + taken];
    if (!(byte >= lowest && byte <= highest)) return [MALFORMED, taken];
    codePoint = (codePoint << 6) | (byte & 0x3f);
    [lowest, highest] = [0x80, 0xbf];
  }
  return [codePoint, length];
}

function decodeUtf16(bytes: Uint8Array, start: number): Decoded {
  const unitAt = (position: number): number => (bytes[position] << 8) | bytes[position + 1];
  const [left, unit] = [bytes.length - start, unitAt(start)];
  if (left < 2) return [MALFORMED, left];
  if (isScalarValue(unit)) return [unit, 2];
  if (unit < 0xdc00 && left < 4) return [MALFORMED, left];
  const next = unitAt(start + 2);
  if (unit >= 0xdc00 || next >> 10 !== 0xdc00 >> 10) return [MALFORMED, 2];
  return [0x10000 + ((unit & 0x3ff) << 10) + (next & 0x3ff), 4];
}

function decodeUtf32(bytes: Uint8Array, start: number): Decoded {
  const word = bytes.subarray(start, start + 4);
  const codePoint = word.reduce((high, byte) => high * 256 + byte, 0);
  return [word.length === 4 && isScalarValue(codePoint) ? codePoint : MALFORMED, word.length];
}

export const DECODERS: Readonly<Record<Encoding, (bytes: Uint8Array, start: number) => Decoded>> = {
  'UTF-8': decodeUtf8,
  'UTF-16-BE': decodeUtf16,
  'UTF-32-BE': decodeUtf32,
};

/** The code points must be scalar values. */
export function encodeCodePoints(codePoints: readonly number[], encoding: Encoding): Uint8Array {
  if (encoding === 'UTF-32-BE') return Uint8Array.from(codePoints.flatMap((word) => [0, word >> 16, word >> 8, word]));
  const text = codePoints.map((codePoint) => String.fromCodePoint(codePoint)).join('');
  if (encoding === 'UTF-8') return encodeText(text);
  return Uint8Array.from({ length: 2 * text.length }, (_, i) => text.charCodeAt(i >> 1) >> (i % 2 === 0 ? 8 : 0));
}
