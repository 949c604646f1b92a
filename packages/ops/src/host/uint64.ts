// Unsigned 64-bit arithmetic, for hashes.

export function wrap(x: bigint): bigint {
  return BigInt.asUintN(64, x);
}

export function rotateRight(x: bigint, bits: bigint): bigint {
  const word = wrap(x);
  return wrap((word >> bits) | (word << (64n - bits)));
}

/** Folds the high bits into the low ones. */
export function shiftMix(x: bigint): bigint {
  const word = wrap(x);
  return word ^ (word >> 47n);
}

/** The little-endian number in `count` bytes from `start`. */
export function readWord(bytes: Uint8Array, start: number, count = 8): bigint {
  let [low, high] = [0, 0];
  for (let i = count - 1; i >= 4; i--) high = high * 256 + bytes[start + i];
  for (let i = Math.min(count, 4) - 1; i >= 0; i--) low = low * 256 + bytes[start + i];
  return (BigInt(high) << 32n) | BigInt(low);
}
