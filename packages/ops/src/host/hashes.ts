// TensorFlow's hashes other than FarmHash.

import { readWord, rotateRight, shiftMix, wrap } from './uint64.js';

const MURMUR = 0xc6a4a7935bd1e995n;
const MURMUR_SEED = 0xdecafcaffen;

/** MurmurHash64A, under TensorFlow's seed. */
export function murmur64(bytes: Uint8Array): bigint {
  const left = bytes.length % 8;
  let hash = MURMUR_SEED ^ wrap(BigInt(bytes.length) * MURMUR);
  for (let start = 0; start + 8 <= bytes.length; start += 8) {
    hash = wrap((hash ^ wrap(shiftMix(readWord(bytes, start) * MURMUR) * MURMUR)) * MURMUR);
  }
  if (left > 0) hash = wrap((hash ^ readWord(bytes, bytes.length - left, left)) * MURMUR);
  return shiftMix(shiftMix(hash) * MURMUR);
}

/** SipHash-2-4, under a key of two words. */
export function sipHash64(bytes: Uint8Array, key: readonly bigint[]): bigint {
  const start = [0x736f6d6570736575n, 0x646f72616e646f6dn, 0x6c7967656e657261n, 0x7465646279746573n];
  const state = start.map((word, index) => word ^ wrap(key[index % 2]));
  const stir = (sum: number, other: number, bits: bigint): void => {
    state[sum] = wrap(state[sum] + state[other]);
    state[other] = rotateRight(state[other], 64n - bits) ^ state[sum];
  };
  const rounds = (count: number): void => {
    for (let round = 0; round < count; round++) {
      stir(0, 1, 13n);
      stir(2, 3, 16n);
      state[0] = rotateRight(state[0], 32n);
      stir(2, 1, 17n);
      stir(0, 3, 21n);
      state[2] = rotateRight(state[2], 32n);
    }
  };
  const absorb = (word: bigint): void => {
    state[3] ^= word;
    rounds(2);
    state[0] ^= word;
  };
  const left = bytes.length % 8;
  for (let position = 0; position + 8 <= bytes.length; position += 8) absorb(readWord(bytes, position));
  absorb(readWord(bytes, bytes.length - left, left) | (BigInt(bytes.length & 0xff) << 56n));
  state[2] ^= 0xffn;
  rounds(4);
  return state.reduce((all, word) => all ^ word);
}

/** One fingerprint from two, in which their order matters. */
export function combineFingerprints(first: bigint, second: bigint): bigint {
  const mixed = first ^ MURMUR ^ wrap(shiftMix(second * MURMUR) * MURMUR);
  return shiftMix(shiftMix(mixed * MURMUR) * MURMUR);
}
