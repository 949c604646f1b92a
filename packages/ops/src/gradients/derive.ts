// Differentiates a whole function, once, into a forward function and a backward one.

import {
  type AbstractFunction,
  type GradientRegistry,
  Tape,
  TapeContext,
  type TracingContext,
  type ValueSpec,
} from '@haft/core';
import type { Handle } from '../define/op-def.js';
import type { OpBuilder } from './op-builder.js';

/** A function's body in an open trace, and its backward pass. */
export interface Differentiated {
  /** The caller finalizes this, with whichever residuals it has to save. */
  readonly tracer: TracingContext;
  readonly parameters: readonly Handle[];
  readonly outputs: readonly Handle[];
  /** The indices of the outputs that depend on a tracked input. */
  readonly trackedOutputs: readonly number[];
  /** The indices of the inputs that a gradient reaches. */
  readonly reachedInputs: readonly number[];
  /** Takes a gradient for each tracked output and then the residuals, and gives one for each reached input. */
  readonly backward: AbstractFunction;
  /** The values of `tracer` that the backward pass reads. */
  readonly residuals: readonly Handle[];
}

export function indicesWhere<T>(values: readonly T[], predicate: (value: T, index: number) => boolean): number[] {
  return values.flatMap((value, index) => (predicate(value, index) ? [index] : []));
}

export function specOf({ dtype, shape, content }: ValueSpec): ValueSpec {
  return { dtype, shape, content };
}

/** A variable's gradient has the type of its value. */
export function gradientSpec(spec: ValueSpec): ValueSpec {
  return specOf(spec.dtype === 'resource' && spec.content ? spec.content : spec);
}

export function zeroGradient(g: OpBuilder, of: Handle): Handle {
  if (of.dtype !== 'resource') return g.zerosLike(of);
  return g.zerosLike(g.op('ReadVariableOp', [of], { dtype: gradientSpec(of).dtype }));
}

/** `isSeeded` picks the outputs whose gradients will be given, of those that are tracked. */
export function differentiate(
  fn: AbstractFunction,
  tracked: readonly boolean[],
  registry: GradientRegistry,
  isSeeded: (output: number) => boolean = () => true,
): Differentiated {
  const tracer = fn.createTracer(`${fn.name}_forward`);
  const parameters = fn.inputs.map((spec) => tracer.addParameter(spec));
  const tape = new Tape();
  const sources = indicesWhere(parameters, (_, index) => tracked[index]);
  for (const index of sources) tape.watch(parameters[index]);
  const outputs = fn.inline(new TapeContext(tracer, tape, registry), parameters);
  const trackedOutputs = indicesWhere(outputs, (output, index) => tape.tracks(output) && isSeeded(index));

  const backwardTracer = fn.createTracer(`${fn.name}_backward`, tracer);
  const targets = trackedOutputs.map((index) => outputs[index]);
  const seeds = targets.map((target) => backwardTracer.addParameter(gradientSpec(target)));
  const watched = sources.map((index) => parameters[index]);
  const gradients = tape.computeGradient(backwardTracer, targets, watched, seeds);
  const backward = backwardTracer.finalize(gradients.filter((gradient) => gradient !== null));
  const reachedInputs = sources.filter((_, position) => gradients[position] !== null);
  return { tracer, parameters, outputs, trackedOutputs, reachedInputs, backward, residuals: backwardTracer.captures };
}

/** Remembers what was derived from a function for each set of tracked inputs, for as long as the function lives. */
export class DerivativeCache<T> {
  readonly #byFunction = new WeakMap<AbstractFunction, Map<string, T>>();

  get(fn: AbstractFunction, tracked: readonly boolean[], derive: () => T): T {
    const variants = this.#byFunction.get(fn) ?? new Map<string, T>();
    this.#byFunction.set(fn, variants);
    const key = tracked.map(Number).join('');
    const derived = variants.get(key) ?? derive();
    variants.set(key, derived);
    return derived;
  }
}
