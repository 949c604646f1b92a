import { expect, test } from 'vitest';
import { estimate } from '../src/sections/all-reduce.js';

test('the estimate adds the hops of a vote and a ring, and the bytes that each machine sends', () => {
  // 6 + 14 hops of 0.05 ms, and 1.75 MB at 1.25 MB a millisecond.
  expect(estimate(3, 1e6, 8)).toBeCloseTo(3 + 1 + 1.4);
});
