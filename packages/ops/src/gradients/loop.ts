// The gradient of a loop is a loop: it runs the body's backward pass once for each iteration, last first.

import type { AbstractFunction, GradientRegistry, ValueSpec } from '@haft/core';
import { specOf } from '@haft/core/internal';
import type { Handle } from '../define/op-def.js';
import {
  DerivativeCache,
  type Differentiated,
  differentiate,
  gradientSpec,
  indicesWhere,
  zeroGradient,
} from './derive.js';
import type { OpBuilder } from './op-builder.js';
import { type Recorded, type Request, spread } from './recorder.js';
import { defineFunction, emptyListFor, finishTrace, LIST_SPEC, popResidual, pushResidual } from './residuals.js';

export interface Loop {
  readonly cond: AbstractFunction;
  readonly body: AbstractFunction;
}

interface LoopDerivative {
  /** Its variables are the original ones, a count of iterations, and a list for each saved residual. */
  readonly forward: Loop;
  /** Its variables are the gradients of those carried, the count, the lists, and the invariant residuals. */
  readonly backward: Loop;
  /** The loop variables that a gradient flows through. */
  readonly carried: readonly number[];
  readonly saved: readonly ValueSpec[];
  /** The residuals that are loop variables which never change, and so need no saving. */
  readonly invariants: readonly number[];
}

const COUNT_SPEC: ValueSpec = { dtype: 'int32', shape: [] };

/** A variable that depends on a tracked one is tracked too, from the next iteration on. */
function differentiateBody(
  body: AbstractFunction,
  initial: readonly boolean[],
  registry: GradientRegistry,
): Differentiated {
  let tracked = initial;
  for (;;) {
    const differentiated = differentiate(body, tracked, registry, { fillsZeros: true });
    if (differentiated.trackedOutputs.every((index) => tracked[index])) return differentiated;
    tracked = tracked.map((isTracked, index) => isTracked || differentiated.trackedOutputs.includes(index));
  }
}

function deriveLoop({ cond, body }: Loop, tracked: readonly boolean[], registry: GradientRegistry): LoopDerivative {
  const {
    tracer,
    parameters,
    outputs,
    residuals,
    trackedOutputs,
    reachedInputs: carried,
    backward,
  } = differentiateBody(body, tracked, registry);
  const invariants = indicesWhere(parameters, (each, index) => outputs[index] === each && residuals.includes(each));
  const unchanging = invariants.map((index) => parameters[index]);
  const saved = residuals.filter((residual) => !unchanging.includes(residual));
  const extras = [COUNT_SPEC, ...saved.map(() => LIST_SPEC)];

  const [count, ...lists] = extras.map((spec) => tracer.addParameter(spec));
  const forwardBody = finishTrace(tracer, (g) => [
    ...outputs,
    g.add(count, 1),
    ...saved.map((residual, index) => pushResidual(g, lists[index], residual)),
  ]);
  const forwardCond = defineFunction(cond, 'forward', forwardBody.inputs, (g, args) =>
    cond.inline(g.context, args.slice(0, parameters.length)),
  );

  const variables = [...carried.map((index) => gradientSpec(parameters[index])), ...extras, ...unchanging.map(specOf)];
  const backwardCond = defineFunction(cond, 'backward', variables, (g, args) => [
    g.binary('Greater', args[carried.length], 0),
  ]);
  const backwardBody = defineFunction(body, 'backward_step', variables, (g, args) => {
    const [remaining, ...rest] = args.slice(carried.length);
    const popped = saved.map((residual, index) => popResidual(g, rest[index], residual));
    const passedOn = rest.slice(saved.length);
    const restore = (residual: Handle): Handle =>
      saved.includes(residual) ? popped[saved.indexOf(residual)][1] : passedOn[unchanging.indexOf(residual)];
    const seeds = trackedOutputs.map((index) => args[carried.indexOf(index)]);
    const gradients = g.ops('StatefulPartitionedCall', [...seeds, ...residuals.map(restore)], { f: backward });
    return [...gradients, g.sub(remaining, 1), ...popped.map(([shorter]) => shorter), ...passedOn];
  });

  return {
    forward: { cond: forwardCond, body: forwardBody },
    backward: { cond: backwardCond, body: backwardBody },
    carried,
    saved: saved.map(specOf),
    invariants,
  };
}

const derivatives = new DerivativeCache<LoopDerivative>();

export function recordLoop({ inputs, attrs, tracked, registry }: Request<Loop>): (g: OpBuilder) => Recorded {
  const derived = derivatives.get([attrs.body, attrs.cond], tracked, () => deriveLoop(attrs, tracked, registry));
  return (forward) => {
    const lists = derived.saved.map((spec) => emptyListFor(forward, spec));
    const results = forward.ops('While', [...inputs, forward.size(0), ...lists], { ...derived.forward });
    return {
      outputs: results.slice(0, inputs.length),
      backward(g, upstream) {
        const seeds = derived.carried.map((index) => upstream[index] ?? zeroGradient(g, results[index]));
        const unchanging = derived.invariants.map((index) => inputs[index]);
        const gradients = g.ops('While', [...seeds, ...results.slice(inputs.length), ...unchanging], {
          ...derived.backward,
        });
        return spread(inputs.length, derived.carried, gradients);
      },
    };
  };
}
