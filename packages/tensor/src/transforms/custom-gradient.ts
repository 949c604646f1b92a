import { type AbstractTensorHandle, type GradientFunction, Tape } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { dispatch } from '../execution/dispatch.js';
import { requireTensor, unary } from '../execution/operands.js';
import { runIn, Scope, scope } from '../execution/scope.js';
import { outsideTrace, state, withState } from '../execution/state.js';
import { zerosLike } from '../functions/create.js';
import { checkGradient } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import type { Variable } from '../variable.js';
import { requireFunction, requireSynchronous } from './callbacks.js';
import { traceFunction } from './tracing.js';

const OP = 'customGradient';

/** What the function given to `customGradient` returns. */
export interface WithGradient<Value extends Tensor | readonly Tensor[]> {
  readonly value: Value;
  /** Takes the gradient of each result, and gives that of each argument, where null is zero. */
  gradient(...upstream: Tensor[]): Tensor | readonly (Tensor | null)[];
}

/** A call that has run: its arguments, its results and how to get from the gradients of these to those of those. */
interface Call {
  readonly args: readonly Tensor[];
  readonly results: readonly Tensor[];
  readonly isSingle: boolean;
  backward(upstream: readonly Tensor[]): Tensor[];
}

/** The custom gradient would silently leave such a variable untrained. */
function refuseVariable(variable: Variable): void {
  if (!variable.trainable) return;
  throw invalidArgument(`${OP}: the function reads the trainable variable '${variable.name}'. Pass it as an argument.`);
}

function checkedGradients(args: readonly Tensor[], returned: ReturnType<WithGradient<Tensor>['gradient']>): Tensor[] {
  const gradients = [requireSynchronous(returned, OP)].flat();
  if (gradients.length !== args.length) {
    throw invalidArgument(
      `${OP}: the function has ${args.length} arguments, but its gradient gave ${gradients.length}.`,
    );
  }
  return gradients.map((gradient, index) => {
    if (gradient === null) return zerosLike(args[index]);
    checkGradient(`${OP}: argument ${index}`, args[index], requireTensor(gradient, OP));
    return unary('Identity', gradient);
  });
}

/** Tapes also record the function's own ops, which is what lets the custom gradient be differentiated in turn. */
function call(f: (...args: Tensor[]) => WithGradient<Tensor | readonly Tensor[]>, given: readonly Tensor[]): Call {
  const args = given.map((x) => unary('Identity', requireTensor(x, OP)));
  const recordings = [...state.recordings, { tape: new Tape(), onVariable: refuseVariable }];
  const returned = requireSynchronous(
    withState({ trace: state.trace, recordings }, () => f(...args)),
    OP,
  );
  if (typeof returned?.gradient !== 'function')
    throw invalidArgument(`${OP}: the function must return { value, gradient }.`);
  return {
    args,
    results: [returned.value].flat().map((y) => requireTensor(y, OP)),
    isSingle: returned.value instanceof Tensor,
    backward: (upstream) => checkedGradients(args, returned.gradient(...upstream)),
  };
}

/** In a trace the gradient is traced too and kept in the graph, so it also holds when the function is differentiated later. */
function attachToGraph({ args, results, backward }: Call): Tensor[] {
  const parameters = results.map((y) => ({ dtype: y.dtype, shape: y.partialShape }));
  const traced = traceFunction({ op: OP, name: 'custom_gradient', parameters }, backward);
  try {
    const attrs = { _gradient: [traced.fn], _results: results.length };
    return dispatch('IdentityN', [...results, ...args, ...traced.captures], attrs).slice(0, results.length);
  } finally {
    traced.release();
  }
}

/** `made` owns the tensors that the gradient closes over, and ends when the last tape lets go. */
function attachToTapes({ args, results, backward }: Call, made: Scope): Tensor[] {
  const outputs = outsideTrace(() => results.map((y) => unary('Identity', y)));
  let holders = state.recordings.length + 1;
  const gradient: GradientFunction = {
    compute: (_, upstream) =>
      scope(() => {
        const seeds = upstream.map((each, index) => (each ? new Tensor(each.ref()) : zerosLike(results[index])));
        return backward(seeds).map((x) => x.handle.ref());
      }),
    release(): void {
      if (--holders === 0) made.end();
    },
  };
  const handles = (tensors: readonly Tensor[]): AbstractTensorHandle[] => tensors.map((x) => x.handle);
  for (const { tape } of state.recordings) tape.recordOperation(handles(args), handles(outputs), gradient);
  gradient.release();
  return outputs;
}

/**
 * Makes a function whose gradient is the one that `f` returns beside its value. Gradients flow only to the arguments,
 * so pass all that should get one. The gradient is written in ops, and can itself be differentiated.
 */
export function customGradient<Args extends Tensor[], Value extends Tensor | readonly Tensor[]>(
  f: (...args: Args) => WithGradient<Value>,
): (...args: Args) => Value {
  requireFunction(f, OP);
  return (...args) => {
    const made = new Scope(undefined);
    try {
      const called = runIn(made, () => call(f as (...args: Tensor[]) => WithGradient<Value>, args));
      const outputs = state.trace === undefined ? attachToTapes(called, made) : attachToGraph(called);
      return (called.isSingle ? outputs[0] : outputs) as unknown as Value;
    } catch (error) {
      made.end();
      throw error;
    }
  };
}
