// Lowers the ops of a traced function for concrete shapes. Calls are inlined.

import { constantOf, isHostOp, type RecordedFunction, type RecordedHandle } from '@haft/backend-graph/internal';
import type { Node } from '@haft/compiler';
import { unimplemented } from '@haft/core/internal';
import { type BoundOp, blameOp, ValueNeeded } from '@haft/ops/internal';
import { hasElementType } from '../text/syntax.js';
import { type Callee, lowerBranches, truthOf } from './branches.js';
import { LIST_OPS, OPS_ON_LISTS } from './lists.js';
import { lowerLoop } from './loops.js';
import type { ModuleLowering } from './module-lowering.js';
import { List, type Lowered, NotStatic } from './values.js';

function lowerControl(p: ModuleLowering, { def, attrs }: BoundOp, inputs: readonly Lowered[]): Lowered[] | undefined {
  const callee =
    (fn: unknown): Callee =>
    (args) =>
      lowerFunction(p, fn as RecordedFunction, args);
  const [selector, ...args] = inputs;
  switch (def.name.replace(/^State(less|ful)/, '')) {
    case 'PartitionedCall':
      return callee(attrs.f)(inputs);
    case 'If':
      return lowerBranches(
        p,
        'if',
        truthOf(p, selector as Node),
        [attrs.then_branch, attrs.else_branch].map(callee),
        args,
      );
    case 'Case':
      return lowerBranches(p, 'case', selector as Node, (attrs.branches as unknown[]).map(callee), args);
    case 'While':
      return lowerLoop(p, { cond: callee(attrs.cond), body: callee(attrs.body) }, inputs);
    default:
      return undefined;
  }
}

function lowerListOp(p: ModuleLowering, op: BoundOp, inputs: readonly Lowered[]): Lowered[] | undefined {
  const { name } = op.def;
  const lower = LIST_OPS[name] ?? (inputs.some((input) => input instanceof List) ? OPS_ON_LISTS[name] : undefined);
  try {
    return lower?.(p, inputs as never, op.attrs as Parameters<typeof lower>[2]);
  } catch (error) {
    throw error instanceof NotStatic ? new NotStatic(`${name}: ${error.message}`) : blameOp(error, op, []);
  }
}

function lowerNumericOp(p: ModuleLowering, op: BoundOp, inputs: readonly Lowered[]): Lowered[] {
  const { name } = op.def;
  if (isHostOp(op) || inputs.some((input) => input instanceof List)) {
    throw unimplemented(`${name} runs on the host, in TypeScript, and has no translation to StableHLO.`);
  }
  const nodes = inputs as readonly Node[];
  const dtypes = [...nodes.map((node) => node.dtype), ...op.outputDTypes];
  const foreign = dtypes.find((dtype) => dtype !== 'resource' && !hasElementType(dtype));
  if (foreign !== undefined && name !== 'Identity') {
    throw unimplemented(`${name} works on ${foreign} tensors here, and StableHLO has none.`);
  }
  return p.lowerOp(op, nodes);
}

function notStatic(p: ModuleLowering, { def }: BoundOp, needed: Node): NotStatic {
  const position = p.main.parameters.findIndex((parameter) => p.inputsOf(needed).includes(parameter));
  const source = position < 0 ? 'what a loop or a branch computes' : `the value of argument ${position}`;
  return new NotStatic(`${def.name} takes a size or an axis from ${source}, but StableHLO needs it fixed in advance.`);
}

function lowerOp(p: ModuleLowering, op: BoundOp, inputs: readonly Lowered[]): Lowered[] {
  const constant = constantOf(op);
  if (constant !== undefined) return [p.constant(constant)];
  // A module has no way to fail, so this goes the way of every other check.
  if (op.def.name === 'Assert') return [];
  try {
    return lowerControl(p, op, inputs) ?? lowerListOp(p, op, inputs) ?? lowerNumericOp(p, op, inputs);
  } catch (error) {
    throw error instanceof ValueNeeded ? notStatic(p, op, error.node) : error;
  }
}

export function lowerFunction(p: ModuleLowering, fn: RecordedFunction, args: readonly Lowered[]): Lowered[] {
  const values = new Map(fn.parameters.map((parameter, index) => [parameter, args[index]]));
  const lookUp = (handle: RecordedHandle): Lowered => values.get(handle) as Lowered;
  for (const { op, inputs, outputs } of fn.nodes) {
    const results = lowerOp(p, op, inputs.map(lookUp));
    for (const [index, output] of outputs.entries()) values.set(output, results[index]);
  }
  return fn.results.map(lookUp);
}
