// Random bits, as TensorFlow takes them from Philox 4x32-10.

import type { DType, Shape } from '@haft/core';
import { dtypeSize, elementCount } from '@haft/core/internal';
import type { Lowering, Node } from '../define/index.js';

/** The numbers by which the `alg` input names generators. */
export const PHILOX = 1;
export const AUTO_SELECT = 3;
/** How far a generator's counter moves for each number drawn, which is more than any distribution uses. */
export const COUNTERS_PER_NUMBER = 256;

/** The fixed key under which seeds are mixed. */
const SEED_MIXING_KEY = 0x02461e29_3ec8f720n;

// The constants of Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
const ROUNDS = 10;
const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85];

export interface Stream {
  readonly key: Node;
  readonly counter: Node;
}

/** The first `count` 32-bit words of the stream. */
export function words(p: Lowering, { key, counter }: Stream, count: number): Node {
  const rows = Math.ceil(count / 4);
  const bits = p.emit('philox', {}, [key, counter], { dtype: 'uint32', shape: [rows, 4] });
  return p.sliceAxis(p.reshape(bits, [4 * rows]), 0, 0, count);
}

/** Unsigned integers as wide as `dtype`. */
export function unsignedBits(p: Lowering, stream: Stream, shape: Shape, dtype: DType): Node {
  const wordsEach = dtypeSize(dtype) / 4;
  return p.bitcast(words(p, stream, elementCount(shape) * wordsEach), wordsEach === 1 ? 'uint32' : 'uint64', shape);
}

/** The two halves of a 128-bit counter, moved on by each of the uint64 `steps`. */
export function advanced(p: Lowering, counter: Node, steps: Node): Node[] {
  const [low, high] = [0, 1].map((index) => p.sliceAxis(counter, 0, index, 1));
  const moved = p.add(low, steps);
  return [moved, p.add(high, p.cast(p.less(moved, low), 'uint64'))];
}

/** The four words at each of the uint64 `steps` from the counter. The primitive only gives consecutive ones. */
export function wordsAt(p: Lowering, stream: Stream, steps: Node): Node {
  const halves = (x: Node): Node[] => [p.cast(x, 'uint32'), p.cast(p.binary('shiftRight', x, 32), 'uint32')];
  const key = halves(stream.key);
  let block = advanced(p, stream.counter, steps).flatMap(halves);
  for (let round = 0; round < ROUNDS; round++) {
    const products = MULTIPLIERS.map((factor, pair) => halves(p.mul(p.cast(block[2 * pair], 'uint64'), factor)));
    block = products.toReversed().flatMap(([low, high], pair) => {
      const roundKey = p.add(key[pair], (round * KEY_STEPS[pair]) % 2 ** 32);
      return [p.binary('xor', p.binary('xor', high, block[2 * pair + 1]), roundKey), low];
    });
  }
  return p.reshape(p.stack(block, steps.shape.length), [4 * elementCount(steps.shape)]);
}

/** Mixes a pair of seeds, so that similar seeds give unrelated streams. */
export function streamFromSeed(p: Lowering, seed: Node): Stream {
  const mixer = { key: p.vector([SEED_MIXING_KEY], 'uint64'), counter: p.cast(seed, 'uint64') };
  const mixed = unsignedBits(p, mixer, [2], 'uint64');
  return {
    key: p.sliceAxis(mixed, 0, 0, 1),
    counter: p.concat([p.zeros([1], 'uint64'), p.sliceAxis(mixed, 0, 1, 1)], 0),
  };
}
