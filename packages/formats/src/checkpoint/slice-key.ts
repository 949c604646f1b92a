// The table key of a slice: a zero, the name, the rank and each extent, in a code whose bytes sort as its values do.

import type { Proto } from '../proto/index.js';

function bigEndian(value: bigint, length: number): number[] {
  return Array.from({ length }, (_, i) => Number((value >> BigInt(8 * (length - 1 - i))) & 0xffn));
}

/** As many one bits as the code has bytes, then the value. A negative value has zero bits instead. */
function signed(value: bigint): number[] {
  let length = 1;
  while (BigInt.asIntN(7 * length, value) !== value) length++;
  const header = ((1n << BigInt(length)) - 1n) << BigInt(7 * length);
  return bigEndian(value ^ header, length);
}

export function sliceKey(name: string, { extent }: Proto<'TensorSliceProto'>): Buffer {
  // The other byte that needs an escape, 0xff, is never in UTF-8.
  const escaped = [...Buffer.from(name)].flatMap((byte) => (byte === 0 ? [0, 0xff] : byte));
  const rank = extent.length === 0 ? [0] : [1, extent.length];
  const extents = extent.flatMap(({ start, hasLength }) => [...signed(start), ...signed(hasLength.value ?? -1n)]);
  return Buffer.from([0, ...escaped, 0, 1, ...rank, ...extents]);
}
