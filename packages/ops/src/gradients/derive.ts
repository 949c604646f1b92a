// Differentiates a whole function, once, into a forward function and a backward one.

import {
  type AbstractFunction,
  type GradientRegistry,
  Tape,
  TapeContext,
  type TracingContext,
  type ValueSpec,
} from '@haft/core';
import { isFullyKnown, specOf } from '@haft/core/internal';
import type { Handle } from '../define/op-def.js';
import { OpBuilder } from './op-builder.js';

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

/** A variable's gradient has the type of its value. */
export function gradientSpec(spec: ValueSpec): ValueSpec {
  return specOf(spec.dtype === 'resource' && spec.content ? spec.content : spec);
}

/** Where the shape is known, this does not read `of`, which therefore need not be saved. */
export function zeroGradient(g: OpBuilder, of: Handle): Handle {
  const { dtype, shape } = gradientSpec(of);
  if (dtype !== 'variant' && isFullyKnown(shape)) return g.zeros(shape, dtype);
  return g.zerosLike(of.dtype === 'resource' ? g.op('ReadVariableOp', [of], { dtype }) : of);
}

/** With `fillsZeros`, every tracked input counts as reached, and gets zeros if no output depends on it. */
export function differentiate(
  fn: AbstractFunction,
  tracked: readonly boolean[],
  registry: GradientRegistry,
  { fillsZeros = false } = {},
): Differentiated {
  const tracer = fn.createTracer(`${fn.name}_forward`);
  const parameters = fn.inputs.map((spec) => tracer.addParameter(spec));
  const tape = new Tape();
  const sources = indicesWhere(parameters, (_, index) => tracked[index]);
  for (const index of sources) tape.watch(parameters[index]);
  const outputs = fn.inline(new TapeContext(tracer, tape, registry), parameters);
  const trackedOutputs = indicesWhere(outputs, (output) => tape.tracks(output));

  const backwardTracer = fn.createTracer(`${fn.name}_backward`, tracer);
  const targets = trackedOutputs.map((index) => outputs[index]);
  const seeds = targets.map((target) => backwardTracer.addParameter(gradientSpec(target)));
  const watched = sources.map((index) => parameters[index]);
  const g = new OpBuilder(backwardTracer);
  const gradients = tape
    .computeGradient(backwardTracer, targets, watched, seeds)
    .map((gradient, position) => gradient ?? (fillsZeros ? zeroGradient(g, watched[position]) : null));
  const backward = backwardTracer.finalize(gradients.filter((gradient) => gradient !== null));
  const reachedInputs = sources.filter((_, position) => gradients[position] !== null);
  return { tracer, parameters, outputs, trackedOutputs, reachedInputs, backward, residuals: backwardTracer.captures };
}

interface Derived<T> {
  readonly functions: readonly AbstractFunction[];
  readonly tracked: string;
  readonly value: T;
}

/** Remembers what was derived from some functions for each set of tracked inputs, for as long as the first one lives. */
export class DerivativeCache<T> {
  readonly #byFirst = new WeakMap<AbstractFunction, Derived<T>[]>();

  get(functions: readonly AbstractFunction[], flags: readonly boolean[], derive: () => T): T {
    const variants = this.#byFirst.get(functions[0]) ?? [];
    this.#byFirst.set(functions[0], variants);
    const tracked = flags.map(Number).join('');
    const isSame = (variant: Derived<T>): boolean =>
      variant.tracked === tracked &&
      variant.functions.length === functions.length &&
      variant.functions.every((fn, index) => fn === functions[index]);
    const known = variants.find(isSame);
    if (known !== undefined) return known.value;
    const value = derive();
    variants.push({ functions, tracked, value });
    return value;
  }
}
