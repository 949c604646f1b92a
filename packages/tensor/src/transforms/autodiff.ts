// Gradients of functions.

import type { DType } from '@haft/core';
import { invalidArgument, isDifferentiable } from '@haft/core/internal';
import { requireTensor, unary } from '../execution/operands.js';
import { currentScope, keep } from '../execution/scope.js';
import { zerosLike } from '../functions/create.js';
import { requireList, requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import type { Variable } from '../variable.js';
import { requireFunction } from './callbacks.js';
import { GradientTape } from './gradient-tape.js';
import { type TensorTree, tensorsIn, type Values, withTensors } from './tree.js';

/** Passes `x` on, but lets no gradient back through it. */
export function stopGradient<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('StopGradient', x);
}

/** Tapes know tensors by identity, so a copy keeps an argument apart from other uses of the same tensor. */
function freshCopy(x: Tensor): Tensor {
  return unary('Identity', x);
}

function disposeAll(values: Iterable<{ dispose(): void }>): void {
  for (const value of values) value.dispose();
}

function requireResult<T>(value: T, op: string): T {
  if (value instanceof Tensor) return value;
  throw invalidArgument(`${op}: the function must return a tensor, not ${describe(value)}.`);
}

/** What a function made by `valueAndGrad` gives. */
export interface ValueAndGrad<Value, Grad> {
  readonly value: Value;
  readonly grad: Grad;
}

/** As `grad`, but the function that it makes also gives the value of `f`. */
export function valueAndGrad<X extends TensorTree, Rest extends unknown[], Y extends Tensor>(
  f: (x: X, ...rest: Rest) => Y,
): (x: X, ...rest: Rest) => ValueAndGrad<Y, Values<X>> {
  requireFunction(f, 'grad');
  return (x, ...rest) => {
    const leaves = tensorsIn(x);
    const stray = leaves.find((leaf) => !isDifferentiable(leaf.dtype));
    if (stray !== undefined || leaves.length === 0) {
      throw invalidArgument(`grad: the first argument must be float tensors, not ${stray?.dtype ?? describe(x)}.`);
    }
    const tape = new GradientTape({ watchVariables: false });
    const sources = leaves.map(freshCopy);
    try {
      tape.watch(...sources);
      // `f` gets copies of its own, which it is free to dispose or keep.
      const value = requireResult(
        tape.record(() => f(withTensors(x, sources.map(freshCopy)), ...rest)),
        'grad',
      );
      const gradients = tape.gradient(value, sources).map((gradient, index) => gradient ?? zerosLike(sources[index]));
      return { value, grad: withTensors<unknown>(x, gradients) as Values<X> };
    } finally {
      disposeAll([tape, ...sources]);
    }
  };
}

/**
 * Makes the gradient function of `f` by its first argument, which is a tensor or a tree of them. If `f` does not give
 * a scalar, this is the gradient of its sum. A tensor that `f` does not depend on gets zeros. Nest it for any order.
 */
export function grad<X extends TensorTree, Rest extends unknown[]>(
  f: (x: X, ...rest: Rest) => Tensor,
): (x: X, ...rest: Rest) => Values<X> {
  const both = valueAndGrad<X, Rest, Tensor>(f);
  return (x, ...rest) => both(x, ...rest).grad;
}

/** Takes the gradient of each output and gives that of each input, where null is zero. */
export interface Pullback extends Disposable {
  /** Takes a gradient or null for each output, and gives one for each input, or null if the outputs do not depend on it. */
  (gradients: readonly (Tensor | null)[]): (Tensor | null)[];
  readonly isDisposed: boolean;
  /** Frees what was kept for the backward pass. A scope does this too. */
  dispose(): void;
}

/** What `vjp` gives. */
export interface Vjp {
  readonly outputs: Tensor[];
  /** May be called any number of times. */
  readonly pullback: Pullback;
}

/** Runs `f` on the inputs, and gives its outputs with a function for their vector-Jacobian product. */
export function vjp(f: (...inputs: Tensor[]) => readonly Tensor[] | Tensor, inputs: readonly Tensor[]): Vjp {
  requireFunction(f, 'vjp');
  if (!Array.isArray(inputs))
    throw invalidArgument(`vjp: the inputs must be a list of tensors, not ${describe(inputs)}.`);
  const tape = keep(new GradientTape({ persistent: true, watchVariables: false }));
  const held: { dispose(): void }[] = [tape];
  const hold = (x: Tensor): Tensor => {
    const copy = keep(freshCopy(x));
    held.push(copy);
    return copy;
  };
  const dispose = (): void => disposeAll(held);
  try {
    const sources = inputs.map((input) => hold(requireTensor(input, 'vjp')));
    tape.watch(...sources);
    const outputs = [tape.record(() => f(...sources.map(freshCopy)))].flat().map((y) => requireResult(y, 'vjp'));
    const targets = tape.record(() => outputs.map(hold));
    const pull = (gradients: readonly (Tensor | null)[]): (Tensor | null)[] =>
      tape.gradient(targets, sources, gradients ?? []);
    Object.defineProperty(pull, 'isDisposed', { get: () => tape.isDisposed });
    const pullback = Object.assign(pull, { dispose, [Symbol.dispose]: dispose }) as Pullback;
    currentScope()?.add(pullback);
    return { outputs, pullback };
  } catch (error) {
    dispose();
    throw error;
  }
}

/** The options of `variableGrads`. */
export interface VariableGradsOptions {
  /** The default is every trainable variable that `f` reads. */
  readonly variables?: readonly Variable[];
}

/** What `variableGrads` gives. */
export interface VariableGrads<Value> {
  readonly value: Value;
  /** Variables that the value does not depend on are left out. */
  readonly grads: Map<Variable, Tensor>;
}

/** Runs `f`, and gives its value with the gradient of its sum by each variable. */
export function variableGrads<Y extends Tensor>(f: () => Y, options: VariableGradsOptions = {}): VariableGrads<Y> {
  requireOptions(options, 'variableGrads');
  const { variables } = options;
  if (variables !== undefined) requireList(variables, 'variableGrads', 'variables');
  const tape = new GradientTape({ watchVariables: variables === undefined });
  try {
    tape.watch(...(variables ?? []));
    const read = (y: Y): Y => (y.handle.dtype === 'resource' ? (freshCopy(y) as Y) : y);
    requireFunction(f, 'variableGrads');
    const result = requireResult(tape.record(f), 'variableGrads');
    const value = tape.record(() => read(result));
    const sources = variables ?? tape.variables;
    const pairs = tape
      .gradient(value, sources)
      .flatMap((gradient, index) => (gradient ? [[sources[index], gradient] as const] : []));
    return { value, grads: new Map(pairs) };
  } finally {
    tape.dispose();
  }
}
