import type { AbstractFunction } from '@haft/core';
import { executeOp } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import type { Context } from './contexts.js';
import { type Input, withHandles } from './dispatch.js';
import { state } from './state.js';

/** Runs a function as one op. Inside a trace its ops are inlined instead, so that they see that trace's shapes. */
export function callFunction(op: string, f: AbstractFunction, inputs: readonly Input[], context?: Context): Tensor[] {
  const outputs = withHandles(op, inputs, context, (active, handles) =>
    state.trace === undefined
      ? executeOp(active, 'StatefulPartitionedCall', handles, { f })
      : f.inline(active, handles),
  );
  return outputs.map((output) => new Tensor(output));
}
