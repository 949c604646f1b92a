// Gives offsets to blocks whose lifetimes are known. The tighter they lie, the more of them stay in cache.

import { append } from '../lookup.js';
import { Arena, aligned, type Block } from './arena.js';

/** Bytes that are needed from one task to another, both included. */
export interface Lifetime {
  readonly bytes: number;
  readonly first: number;
  last: number;
  offset: number;
}

/** Fitting takes quadratic time, so it is for the blocks that matter. */
const LEAST_FITTED_BYTES = 2 ** 16;
const MOST_FITTED = 4096;

/** Puts each in the lowest gap that lasts its lifetime. With the largest first, no small one splits their room. */
function fit(largestFirst: readonly Lifetime[]): number {
  const byOffset: Lifetime[] = [];
  let end = 0;
  for (const block of largestFirst) {
    block.offset = 0;
    for (const other of byOffset) {
      if (other.last < block.first || other.first > block.last) continue;
      if (other.offset >= block.offset + block.bytes) break;
      block.offset = Math.max(block.offset, other.offset + aligned(other.bytes));
    }
    byOffset.splice(byOffset.findLastIndex(({ offset }) => offset <= block.offset) + 1, 0, block);
    end = Math.max(end, block.offset + aligned(block.bytes));
  }
  return end;
}

/** Allocates and frees them as their tasks come, from `start` on. */
function allocateInOrder(lifetimes: readonly Lifetime[], start: number): number {
  const arena = new Arena();
  const ending = new Map<number, Block[]>();
  let now = 0;
  for (const lifetime of lifetimes) {
    for (; now < lifetime.first; now++) {
      for (const block of ending.get(now) ?? []) arena.free(block);
    }
    const block = arena.allocate(lifetime.bytes);
    append(ending, lifetime.last, block);
    lifetime.offset = start + block.offset;
  }
  return start + arena.byteLength;
}

/**
 * Sets the offsets of lifetimes that are in the order of their first tasks, and returns the bytes that all take. An offset
 * is a sum of sizes, so it has any alignment that they all have, and at least 64.
 */
export function placeLifetimes(lifetimes: readonly Lifetime[]): number {
  const large = lifetimes.filter(({ bytes }) => bytes >= LEAST_FITTED_BYTES).sort((a, b) => b.bytes - a.bytes);
  const fitted = new Set(large.slice(0, MOST_FITTED));
  const others = lifetimes.filter((lifetime) => !fitted.has(lifetime));
  return allocateInOrder(others, fit([...fitted]));
}
