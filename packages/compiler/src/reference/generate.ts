// Primitives that make values out of a position: counting, and counter-based random bits.

import type { HostTensor } from '@haft/core';
import { type NumericData, viewAs } from '@haft/core/internal';
import type { NodeOf } from '../program.js';
import { elementsOf } from './kernel.js';

export function iota(node: NodeOf<'iota'>, _: readonly HostTensor[], result: HostTensor): void {
  const asElement = node.dtype === 'int64' ? BigInt : Number;
  const out = elementsOf(result);
  for (let i = 0; i < out.length; i++) out[i] = asElement(i);
}

// The constants of Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
const ROUNDS = 10;
const MULTIPLIER_0 = 0xd2511f53;
const MULTIPLIER_1 = 0xcd9e8d57;
const KEY_STEP_0 = 0x9e3779b9;
const KEY_STEP_1 = 0xbb67ae85;

/** The high word of a 32-bit product, from two partial products that are exact in a double. */
function highWord(a: number, b: number): number {
  return Math.floor((a * (b >>> 16) + Math.floor((a * (b & 0xffff)) / 0x10000)) / 0x10000);
}

function encrypt(block: Uint32Array, key: Uint32Array): void {
  for (let round = 0; round < ROUNDS; round++) {
    const first = block[0];
    const third = block[2];
    block[0] = highWord(MULTIPLIER_1, third) ^ block[1] ^ (key[0] + round * KEY_STEP_0);
    block[1] = Math.imul(MULTIPLIER_1, third);
    block[2] = highWord(MULTIPLIER_0, first) ^ block[3] ^ (key[1] + round * KEY_STEP_1);
    block[3] = Math.imul(MULTIPLIER_0, first);
  }
}

function increment(counter: Uint32Array): void {
  for (let word = 0; word < counter.length; word++) {
    counter[word]++;
    if (counter[word] !== 0) return;
  }
}

export function philox(_: NodeOf<'philox'>, operands: readonly HostTensor[], result: HostTensor): void {
  const [key, counter] = operands.map(({ data }) => viewAs(data as NumericData, 'uint32').slice() as Uint32Array);
  const out = result.data as Uint32Array;
  const block = new Uint32Array(4);
  for (let start = 0; start < out.length; start += block.length) {
    block.set(counter);
    encrypt(block, key);
    out.set(block, start);
    increment(counter);
  }
}
