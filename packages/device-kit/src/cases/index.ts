import type { Primitive } from '@haft/compiler';
import { anyBits, listed } from '../values.js';
import { type Cases, caseOf, operand, pairs } from './case.js';
import { ELEMENTWISE_CASES } from './elementwise.js';
import { LINALG_CASES } from './linalg.js';
import { MOVEMENT_CASES } from './movement.js';
import { REDUCTION_CASES } from './reductions.js';
import { WINDOW_CASES } from './windows.js';

/** Counters that carry out of their first 32 and 64 bits, and out of all 128. */
const COUNTERS = [anyBits, listed([2n ** 32n - 2n, 5n]), listed([-2n, 5n]), listed([-2n, -1n])];

/** The type leaves no primitive without cases. */
export const CASES: Cases<Exclude<Primitive, 'input'>> = {
  ...ELEMENTWISE_CASES,
  ...MOVEMENT_CASES,
  ...REDUCTION_CASES,
  ...WINDOW_CASES,
  ...LINALG_CASES,
  *philox() {
    for (const [counter, n] of pairs(COUNTERS, [0, 1, 37])) {
      const operands = [operand('uint64', [1], anyBits), operand('uint64', [2], counter)];
      yield caseOf('philox', {}, operands, { dtype: 'uint32', shape: [n, 4] });
    }
  },
  *check() {
    const params = { code: 'OUT_OF_RANGE', message: 'index {} is out of range.' } as const;
    for (const [failed, shape] of pairs([listed([0]), listed([1]), listed([0, 0, 0, 1, 0, 1])], [[], [0], [3, 400]])) {
      const operands = [operand('bool', shape, failed), operand('int64', shape, anyBits)];
      yield caseOf('check', params, operands, { dtype: 'bool', shape: [0] });
    }
  },
};
