import type { Program } from '../program.js';
import { type Pausable, withoutPauses } from '../resumable.js';
import { foldConstants, foldEmpty } from './fold-constants.js';
import { foldTransposes } from './fold-transposes.js';
import { gateBeforeUnpooling } from './gate-before-unpooling.js';
import { hoistBroadcasts } from './hoist-broadcasts.js';
import { mergeViews } from './merge-views.js';
import { removeDead } from './remove-dead.js';
import { rewriteInSteps } from './rewrite.js';
import { shareCommon } from './share-common.js';
import { simplifyArithmetic } from './simplify-arithmetic.js';

/** The passes that help on every device. Inputs, donations and the order of checks are kept. */
export function optimize(program: Program): Program {
  return withoutPauses(optimizeInSteps(program));
}

export function* optimizeInSteps(program: Program): Pausable<Program> {
  const rules = [
    // First, so that the other rules meet no empty result.
    foldEmpty,
    mergeViews,
    simplifyArithmetic,
    hoistBroadcasts,
    foldTransposes,
    gateBeforeUnpooling,
    foldConstants,
    // Last, so that it remembers only nodes that are kept.
    shareCommon(),
  ];
  const rewritten = yield* rewriteInSteps(removeDead(program), rules);
  return removeDead(rewritten);
}
