// Calling a function as an op.

import type { AbstractFunction, GradientRegistry, TensorSpec } from '@haft/core';
import {
  attr,
  defineOp,
  type Handle,
  invalidArgument,
  mixedList,
  type OpBuilder,
  type OpDef,
  range,
} from '../define/index.js';
import { DerivativeCache, type Differentiated, differentiate, zeroGradient } from '../gradients/derive.js';
import { spread } from '../gradients/recorder.js';

/** Shapes are not compared: a function runs on any shapes that its ops accept. */
export function checkArguments(fn: AbstractFunction, args: readonly TensorSpec[]): void {
  if (args.length !== fn.inputs.length) {
    throw invalidArgument(`the function ${fn.name} takes ${fn.inputs.length} arguments, but was given ${args.length}.`);
  }
  const wrong = args.findIndex((arg, index) => arg.dtype !== fn.inputs[index].dtype);
  if (wrong >= 0) {
    throw invalidArgument(
      `argument ${wrong} of ${fn.name} must be ${fn.inputs[wrong].dtype}, not ${args[wrong].dtype}.`,
    );
  }
}

export function call(g: OpBuilder, f: AbstractFunction, args: readonly Handle[]): Handle[] {
  return g.ops('StatefulPartitionedCall', args, { f });
}

interface CallDerivative extends Pick<Differentiated, 'backward' | 'trackedOutputs' | 'reachedInputs'> {
  /** Returns the original outputs, and then the residuals that are neither inputs nor outputs. */
  readonly forward: AbstractFunction;
  /** Where each residual is, counting through the forward function's inputs and then its outputs. */
  readonly residuals: readonly number[];
}

const derivatives = new DerivativeCache<CallDerivative>();

function deriveCall(f: AbstractFunction, tracked: readonly boolean[], registry: GradientRegistry): CallDerivative {
  const { tracer, parameters, outputs, residuals, ...rest } = differentiate(f, tracked, registry);
  const visible = new Set([...parameters, ...outputs]);
  const saved = [...outputs, ...residuals.filter((residual) => !visible.has(residual))];
  const positions = new Map([...parameters, ...saved].map((handle, position) => [handle, position]));
  return {
    ...rest,
    forward: tracer.finalize(saved),
    residuals: residuals.map((each) => positions.get(each) as number),
  };
}

function callOp(name: string): OpDef {
  return defineOp(name, {
    inputs: { args: mixedList('Tin') },
    outputs: { output: mixedList('Tout') },
    attrs: {
      Tin: attr.types(),
      Tout: attr.types(),
      f: attr.func(),
      config: attr.string(''),
      config_proto: attr.string(''),
      executor_type: attr.string(''),
    },
    completeAttrs(attrs) {
      attrs.Tout = attrs.f?.outputs.map((output) => output.dtype) ?? [];
    },
    partialShapes({ args }, { f }) {
      checkArguments(f, args);
      return f.outputs.map(({ shape, content }) => ({ shape, content }));
    },
    run: (host, { args }, { f }) => host.call(f, args),
    record({ inputs, attrs: { f }, tracked, registry }) {
      checkArguments(f, inputs);
      const derived = derivatives.get([f], tracked, () => deriveCall(f, tracked, registry));
      return (forward) => {
        const results = call(forward, derived.forward, inputs);
        const values = [...inputs, ...results];
        return {
          outputs: results.slice(0, f.outputs.length),
          backward(g, upstream) {
            const seeds = derived.trackedOutputs.map((index) => upstream[index] ?? zeroGradient(g, results[index]));
            const gradients = call(g, derived.backward, [...seeds, ...derived.residuals.map((index) => values[index])]);
            return spread(inputs.length, derived.reachedInputs, gradients);
          },
        };
      };
    },
  });
}

// Both are as stateful as the function that they call.
export const PartitionedCall = callOp('PartitionedCall');
export const StatefulPartitionedCall = callOp('StatefulPartitionedCall');

/**
 * Passes its inputs on. It also carries a custom gradient through a graph: its inputs are then a function's results,
 * the function's arguments, and the residuals that `_gradient` takes after the gradients of the results.
 */
export const IdentityN = defineOp('IdentityN', {
  inputs: { input: mixedList('T') },
  outputs: { output: mixedList('T') },
  attrs: { T: attr.types(), _gradient: attr.funcs([]), _results: attr.int(0) },
  partialShapes: ({ input }) => input.map(({ shape, content }) => ({ shape, content })),
  keepsHalves: true,
  lower: (_, { input }) => input,
  gradient(
    g,
    {
      inputs: { input },
      attrs: {
        _gradient: [custom],
        _results: count,
      },
      outputs,
      upstream,
    },
  ) {
    if (custom === undefined) return { input: upstream };
    const seeds = g.orZeros(upstream.slice(0, count), outputs);
    const gradients = call(g, custom, [...seeds, ...input.slice(count + custom.outputs.length)]);
    return { input: spread(input.length, range(gradients.length, count), gradients) };
  },
});
