import type { PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';
import { findExtremes } from './lines.js';

/** Writes two int64 to `status`: whether any of `failed` is true, and the witness of the first that is. */
export function check(plan: PlanBuilder, [failed, witness]: readonly Span[], status: Span): void {
  const first = plan.scratch('int64', 1);
  findExtremes(plan, 'max', [1, failed.value.byteLength, 1], { x: failed }, first);
  plan.launch({
    family: 'check',
    reads: { failed, witness, first },
    writes: { status },
    sizes: {},
    threads: 1,
    blockSize: 1,
    body: `
      status[0] = failed[first[thread]];
      status[1] = witness[first[thread]];`,
  });
}
