// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). StableHLO's own generator does not promise its bits.

import type { Value } from '../text/block.js';
import type { Hlo } from '../text/hlo.js';
import type { Translation } from './translation.js';

const ROUNDS = 10;
const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85];

/** The low and the high word. */
function wordsOf(h: Hlo, x: Value): Value[] {
  return [h.convert(x, 'uint32'), h.convert(h.binary('shift_right_logical', x, 32), 'uint32')];
}

/** The rounds are a loop, because XLA takes very long to compile them written out. */
export const philox: Translation<'philox'> = (h, [key, counter], { shape: [count] }) => {
  const [low, high] = [0, 1].map((half) => h.reshape(h.slice(counter, [half], [1]), []));
  const lows = h.add(h.iota([count, 1], 0, 'uint64'), low);
  const highs = h.add(h.convert(h.compare(lows, 'LT', low), 'uint64'), high);
  const initial = [lows, highs, h.reshape(key, [])].flatMap((each) => wordsOf(h, each));
  const state = h.repeat(ROUNDS, initial, (g, _, [a, b, c, d, ...keys]) => {
    const [first, second] = [a, c].map((word, i) => wordsOf(g, g.mul(g.convert(word, 'uint64'), MULTIPLIERS[i])));
    const mix = (x: Value, y: Value, z: Value): Value => g.binary('xor', g.binary('xor', x, y), z);
    const block = [mix(second[1], b, keys[0]), second[0], mix(first[1], d, keys[1]), first[0]];
    return [...block, ...keys.map((word, i) => g.add(word, KEY_STEPS[i]))];
  });
  return h.concat(state.slice(0, 4), 1);
};
