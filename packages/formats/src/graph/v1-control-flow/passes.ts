import { gatherBranches } from './branches.js';
import { replaceLoops } from './loops.js';
import type { Rewrite } from './rewrite.js';
import { removeSwitches } from './switches.js';
import { isOldSpelling, respellTensorArrays } from './tensor-array-spellings.js';
import { replaceTensorArrays } from './tensor-arrays.js';
import { ordered, type Vertex } from './vertex.js';

const CONTROL_OPS: ReadonlySet<string> = new Set([
  ...['Enter', 'Exit', 'Merge', 'NextIteration', 'Switch'].flatMap((op) => [op, `Ref${op}`]),
  'ControlTrigger',
  'LoopCond',
  '_SwitchN',
]);

/** Whether the rewrite leaves no node of this op behind. */
export function isRewritten(op: string): boolean {
  return CONTROL_OPS.has(op) || isOldSpelling(op);
}

export function needsRewrite({ op }: { readonly op: string }): boolean {
  return isRewritten(op) || op === 'TensorArrayV3';
}

export function runPasses(rewrite: Rewrite, sink: Vertex): void {
  respellTensorArrays(rewrite, ordered(sink));
  replaceTensorArrays(rewrite, sink);
  replaceLoops(rewrite, sink);
  removeSwitches(rewrite, sink);
  gatherBranches(rewrite, sink);
}
