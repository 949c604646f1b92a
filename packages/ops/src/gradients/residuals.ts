// Branches and loops hand residuals to their backward passes in tensor lists: a branch's list has one element or none,
// and a loop's has one for each iteration.

import type { AbstractFunction, TracingContext, ValueSpec } from '@haft/core';
import type { Handle } from '../define/op-def.js';
import { encodeElementShape } from '../lists/element-shape.js';
import { OpBuilder } from './op-builder.js';

export const LIST_SPEC: ValueSpec = { dtype: 'variant', shape: [] };

export function emptyListFor(g: OpBuilder, { dtype }: ValueSpec): Handle {
  return g.op('EmptyTensorList', [g.size(-1), g.size(-1)], { element_dtype: dtype });
}

export function pushResidual(g: OpBuilder, list: Handle, residual: Handle): Handle {
  return g.op('TensorListPushBack', [list, residual]);
}

/** Gives the rest of the list, and its last element. */
export function popResidual(g: OpBuilder, list: Handle, { dtype, shape }: ValueSpec): Handle[] {
  return g.ops('TensorListPopBack', [list, encodeElementShape(g, shape)], { element_dtype: dtype });
}

/** Ends a trace with the results of `build`. Traced handles hold no memory, so none is released. */
export function finishTrace(tracer: TracingContext, build: (g: OpBuilder) => readonly Handle[]): AbstractFunction {
  return tracer.finalize(build(new OpBuilder(tracer)));
}

/** A new function of the same kind as `sibling`. */
export function defineFunction(
  sibling: AbstractFunction,
  suffix: string,
  parameters: readonly ValueSpec[],
  build: (g: OpBuilder, args: readonly Handle[]) => readonly Handle[],
): AbstractFunction {
  const tracer = sibling.createTracer(`${sibling.name}_${suffix}`);
  const args = parameters.map((spec) => tracer.addParameter(spec));
  return finishTrace(tracer, (g) => build(g, args));
}
