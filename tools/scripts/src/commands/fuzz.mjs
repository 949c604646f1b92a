import { randomInt } from 'node:crypto';
import { test } from './test.mjs';

/**
 * `npm run fuzz [-- vitest args]` runs the fuzz tests for longer than `npm test` does, from a new seed.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function fuzz(args) {
  process.env.HAFT_FUZZ_RUNS ??= '5000';
  process.env.HAFT_FUZZ_SEED ??= String(randomInt(2 ** 31));
  console.log(`HAFT_FUZZ_RUNS=${process.env.HAFT_FUZZ_RUNS} HAFT_FUZZ_SEED=${process.env.HAFT_FUZZ_SEED}`);
  return test(['fuzz', '--testTimeout=0', ...args]);
}
