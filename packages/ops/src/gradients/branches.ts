// The gradient of a choice between functions is the same choice between their backward passes.

import type { AbstractFunction, GradientRegistry } from '@haft/core';
import type { Handle } from '../define/op-def.js';
import { DerivativeCache, differentiate, gradientSpec, indicesWhere, zeroGradient } from './derive.js';
import type { OpBuilder } from './op-builder.js';
import { type Recorded, type Request, spread } from './recorder.js';
import { defineFunction, emptyListFor, finishTrace, LIST_SPEC, popResidual, pushResidual } from './residuals.js';

interface BranchDerivative {
  /** After its outputs, each gives a list for every branch's residuals, and fills only its own. */
  readonly forward: readonly AbstractFunction[];
  /** Each takes a gradient for each seeded output, the original arguments and the lists. */
  readonly backward: readonly AbstractFunction[];
  readonly seeded: readonly number[];
}

function deriveBranches(
  branches: readonly AbstractFunction[],
  tracked: readonly boolean[],
  registry: GradientRegistry,
): BranchDerivative {
  const parts = branches.map((branch) => differentiate(branch, tracked, registry, { fillsZeros: true }));
  const seeded = indicesWhere(branches[0].outputs, (_, index) =>
    parts.some((part) => part.trackedOutputs.includes(index)),
  );
  const slots = parts.flatMap((part) =>
    part.residuals.filter((residual) => !part.parameters.includes(residual)).map((residual) => ({ part, residual })),
  );
  const forward = parts.map((own) =>
    finishTrace(own.tracer, (g) => {
      const lists = slots.map(({ part, residual }) =>
        part === own ? pushResidual(g, emptyListFor(g, residual), residual) : emptyListFor(g, residual),
      );
      return [...own.outputs, ...lists];
    }),
  );
  const backward = parts.map(({ outputs, parameters, residuals, trackedOutputs, backward: f }, index) => {
    const specs = [
      ...seeded.map((output) => gradientSpec(outputs[output])),
      ...parameters,
      ...slots.map(() => LIST_SPEC),
    ];
    return defineFunction(branches[index], 'backward_branch', specs, (g, args) => {
      const lists = args.slice(seeded.length + parameters.length);
      const restore = (residual: Handle): Handle => {
        const slot = slots.findIndex((each) => each.residual === residual);
        return slot < 0 ? args[seeded.length + parameters.indexOf(residual)] : popResidual(g, lists[slot], residual)[1];
      };
      const seeds = trackedOutputs.map((output) => args[seeded.indexOf(output)]);
      return g.ops('StatefulPartitionedCall', [...seeds, ...residuals.map(restore)], { f });
    });
  });
  return { forward, backward, seeded };
}

const derivatives = new DerivativeCache<BranchDerivative>();

/** Runs the op again with other functions. The first input selects among them. */
export type Choose = (g: OpBuilder, inputs: readonly Handle[], branches: readonly AbstractFunction[]) => Handle[];

export function recordBranches(
  { inputs, tracked, registry }: Request<unknown>,
  branches: readonly AbstractFunction[],
  choose: Choose,
): (g: OpBuilder) => Recorded {
  const [selector, ...args] = inputs;
  const trackedArgs = tracked.slice(1);
  const derived = derivatives.get(branches, trackedArgs, () => deriveBranches(branches, trackedArgs, registry));
  const count = branches[0].outputs.length;
  return (forward) => {
    const results = choose(forward, inputs, derived.forward);
    return {
      outputs: results.slice(0, count),
      backward(g, upstream) {
        const seeds = derived.seeded.map((index) => upstream[index] ?? zeroGradient(g, results[index]));
        const gradients = choose(g, [selector, ...seeds, ...args, ...results.slice(count)], derived.backward);
        return [null, ...spread(args.length, indicesWhere(trackedArgs, Boolean), gradients)];
      },
    };
  };
}
