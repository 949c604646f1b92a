// FarmHash's Fingerprint64, which has a formula for each range of lengths.

import { readWord, rotateRight, shiftMix, wrap } from './uint64.js';

const K0 = 0xc3a5c85c97cb3127n;
const K1 = 0xb492b66fbe98f273n;
const K2 = 0x9ae16a3b2f90404fn;
const BLOCK = 64;

type Pair = readonly [bigint, bigint];

function mixPair(u: bigint, v: bigint, factor: bigint): bigint {
  const first = shiftMix((wrap(u) ^ wrap(v)) * factor);
  return wrap(shiftMix((wrap(v) ^ first) * factor) * factor);
}

function upTo16(bytes: Uint8Array, factor: bigint): bigint {
  const { length } = bytes;
  if (length >= 8) {
    const [head, tail] = [readWord(bytes, 0) + K2, readWord(bytes, length - 8)];
    return mixPair(rotateRight(tail, 37n) * factor + head, (rotateRight(head, 25n) + tail) * factor, factor);
  }
  if (length >= 4) {
    return mixPair(BigInt(length) + (readWord(bytes, 0, 4) << 3n), readWord(bytes, length - 4, 4), factor);
  }
  if (length === 0) return K2;
  const front = BigInt(bytes[0] + (bytes[length >> 1] << 8));
  const back = BigInt(length + (bytes[length - 1] << 2));
  return wrap(shiftMix((front * K2) ^ (back * K0)) * K2);
}

function upTo64(bytes: Uint8Array, factor: bigint): bigint {
  const { length } = bytes;
  const spread = (a: bigint, b: bigint, c: bigint, d: bigint, salt: bigint): Pair => [
    rotateRight(a + b, 43n) + rotateRight(c, 30n) + d,
    a + rotateRight(b + salt, 18n) + c,
  ];
  const head = readWord(bytes, 0) * (length <= 32 ? K1 : K2);
  const ends = spread(
    head,
    readWord(bytes, 8),
    readWord(bytes, length - 8) * factor,
    readWord(bytes, length - 16) * K2,
    K2,
  );
  const ofEnds = mixPair(...ends, factor);
  if (length <= 32) return ofEnds;
  const third = (ends[0] + readWord(bytes, length - 32)) * factor;
  const fourth = (ofEnds + readWord(bytes, length - 24)) * factor;
  return mixPair(...spread(readWord(bytes, 16) * factor, readWord(bytes, 24), third, fourth, head), factor);
}

function absorbHalfBlock(bytes: Uint8Array, start: number, seed: bigint, otherSeed: bigint): Pair {
  const first = seed + readWord(bytes, start);
  const sum = first + readWord(bytes, start + 8) + readWord(bytes, start + 16);
  const last = readWord(bytes, start + 24);
  return [wrap(sum + last), wrap(rotateRight(otherSeed + first + last, 21n) + rotateRight(sum, 44n) + first)];
}

function inBlocks(bytes: Uint8Array): bigint {
  const seed = 81n;
  let x = wrap(seed * K2 + readWord(bytes, 0));
  let y = wrap(seed * K1 + 113n);
  let z = wrap(shiftMix(y * K2 + 113n) * K2);
  let v: Pair = [0n, 0n];
  let w: Pair = [0n, 0n];
  const absorb = (start: number, factor: bigint, weight: bigint): void => {
    const nextX = wrap(rotateRight(x + y + v[0] + readWord(bytes, start + 8), 37n) * factor) ^ wrap(w[1] * weight);
    const turnedY = rotateRight(y + v[1] + readWord(bytes, start + 48), 42n) * factor;
    y = wrap(turnedY + v[0] * weight + readWord(bytes, start + 40));
    x = wrap(rotateRight(z + w[0], 33n) * factor);
    z = nextX;
    v = absorbHalfBlock(bytes, start, v[1] * factor, z + w[0]);
    w = absorbHalfBlock(bytes, start + 32, x + w[1], y + readWord(bytes, start + 16));
  };
  for (let start = 0; start + BLOCK < bytes.length; start += BLOCK) absorb(start, K1, 1n);

  // The last block ends where the bytes do, so it may overlap the one before.
  const factor = K1 + ((z & 0xffn) << 1n);
  const remainder = BigInt((bytes.length - 1) % BLOCK);
  v = [v[0] + w[0] + remainder, v[1]];
  w = [w[0] + remainder + v[0], w[1]];
  absorb(bytes.length - BLOCK, factor, 9n);
  return mixPair(mixPair(v[0], w[0], factor) + shiftMix(y) * K0 + z, mixPair(v[1], w[1], factor) + x, factor);
}

export function fingerprint64(bytes: Uint8Array): bigint {
  if (bytes.length > BLOCK) return inBlocks(bytes);
  const factor = K2 + BigInt(2 * bytes.length);
  return bytes.length <= 16 ? upTo16(bytes, factor) : upTo64(bytes, factor);
}
