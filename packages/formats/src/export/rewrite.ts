// Makes a function from another by issuing its ops again, some of them changed.

import { GraphContext } from '@haft/backend-graph';
import { type RecordedFunction, type RecordedHandle, replayNode } from '@haft/backend-graph/internal';
import type { AbstractTensorHandle, ValueSpec } from '@haft/core';
import { type BoundOp, OpBuilder } from '@haft/ops/internal';

export type Handle = AbstractTensorHandle;

/** Issues ops that stand for `op`, and gives its outputs, or gives undefined to leave it as it is. */
export type Rule = (g: OpBuilder, op: BoundOp, inputs: readonly Handle[]) => readonly Handle[] | undefined;

/** Traced handles hold no memory, so none is released. */
export function buildFunction(
  name: string,
  specs: readonly ValueSpec[],
  build: (g: OpBuilder, args: readonly Handle[]) => readonly Handle[],
): RecordedFunction {
  const trace = new GraphContext(name);
  const args = specs.map((spec) => trace.addParameter(spec));
  return trace.finalize(build(new OpBuilder(trace), args));
}

/** Issues the body of `fn` in `g`, and gives its results. */
export function replay(g: OpBuilder, fn: RecordedFunction, args: readonly Handle[], rule?: Rule): Handle[] {
  const values = new Map(fn.parameters.map((parameter, index) => [parameter, args[index]]));
  const lookUp = (handle: RecordedHandle): Handle => values.get(handle) as Handle;
  for (const node of fn.nodes) {
    const inputs = node.inputs.map(lookUp);
    const outputs = rule?.(g, node.op, inputs) ?? replayNode(g.context, node, inputs);
    for (const [index, output] of node.outputs.entries()) values.set(output, outputs[index]);
  }
  return fn.results.map(lookUp);
}

/** The functions that it calls are left as they are. */
export function rewrite(fn: RecordedFunction, rule: Rule, specs = fn.inputs): RecordedFunction {
  return buildFunction(fn.name, specs, (g, args) => replay(g, fn, args, rule));
}
