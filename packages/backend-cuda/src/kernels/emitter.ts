import type { NodeOf, Primitive } from '@haft/compiler';
import type { PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';

/** Adds the commands that compute one primitive. The result has elements, though an operand may have none. */
export type Emitter<P extends Primitive> = (
  plan: PlanBuilder,
  node: NodeOf<P>,
  operands: readonly Span[],
  result: Span,
) => void;

export const WARP = 32;
export const ALL_LANES = '0xffffffffu';
