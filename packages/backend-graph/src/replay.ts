import type { AbstractContext, AbstractTensorHandle, Attrs } from '@haft/core';
import { executeOp } from '@haft/core/internal';
import { constantOf, type GraphNode } from './graph.js';

/** Issues a node's op again, in another context. The results are the caller's. */
export function replayNode(
  context: AbstractContext,
  { op }: GraphNode,
  inputs: readonly AbstractTensorHandle[],
): AbstractTensorHandle[] {
  const constant = constantOf(op);
  return constant ? [context.createConstant(constant)] : executeOp(context, op.def.name, inputs, op.attrs as Attrs);
}
