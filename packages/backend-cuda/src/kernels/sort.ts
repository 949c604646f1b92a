// A stable merge sort in which each element finds its own place: by counting within a first run, and then by binary
// search in the run that its own is merged with.

import type { Shape } from '@haft/core';
import type { PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';
import type { Emitter } from './emitter.js';
import { beats } from './scalar.js';

const FIRST_RUN = 128;

const FIND_ELEMENT = `
  if (thread >= count) return;
  Index rest = thread;
  const Index j = take(rest, n);
  const Index row = rest * n;
  const T key = keys[thread];
  const Index start = j / run * run;`;

type Precedes = (a: string, b: string) => string;

function countingPass(precedes: Precedes): string {
  return `${FIND_ELEMENT}
    const Index end = lesser(start + run, n);
    Index place = start;
    for (Index each = start; each < end; each++) {
      const T other = keys[row + each];
      place += each < j ? !${precedes('key', 'other')} : ${precedes('other', 'key')};
    }
    sortedKeys[row + place] = key;
    sortedOrder[row + place] = j;`;
}

function mergingPass(precedes: Precedes): string {
  return `${FIND_ELEMENT}
    const bool isLater = j / run % 2 == 1;
    const Index otherStart = isLater ? start - run : lesser(start + run, n);
    Index low = otherStart;
    Index high = lesser(otherStart + run, n);
    while (low < high) {
      const Index middle = low + (high - low) / 2;
      const T other = keys[row + middle];
      if (isLater ? !${precedes('key', 'other')} : ${precedes('other', 'key')}) low = middle + 1;
      else high = middle;
    }
    const Index place = (isLater ? j - run : j) + low - otherStart;
    sortedKeys[row + place] = key;
    sortedOrder[row + place] = order[thread];`;
}

/** Writes the order that sorts each row of `x` to `result`, and returns the sorted rows. */
export function sortRows(plan: PlanBuilder, [rows, n]: Shape, descending: boolean, x: Span, result: Span): Span {
  const { dtype } = x;
  const count = rows * n;
  const precedes: Precedes = (a, b) => (descending ? beats('max', dtype, a, b) : beats('max', dtype, b, a));
  let reads: { keys: Span; order?: Span } = { keys: x };
  for (let sorted = FIRST_RUN; ; sorted *= 2) {
    const isFirst = sorted === FIRST_RUN;
    const sortedKeys = plan.scratch(dtype, count);
    const sortedOrder = sorted >= n ? result : plan.scratch(result.dtype, count);
    plan.launch({
      family: isFirst ? 'sort' : 'merge',
      types: { T: dtype },
      reads,
      writes: { sortedKeys, sortedOrder },
      sizes: { count, n, run: isFirst ? sorted : sorted / 2 },
      threads: count,
      body: (isFirst ? countingPass : mergingPass)(precedes),
    });
    if (sorted >= n) return sortedKeys;
    reads = { keys: sortedKeys, order: sortedOrder };
  }
}

export const argSort: Emitter<'argSort'> = (plan, { shape, params }, [x], result) => {
  sortRows(plan, shape, params.descending, x, result);
};
