// Branches and loops on tensor values. Eagerly they are JavaScript's own; under `jit` they become part of the function.

import type { AbstractFunction, AbstractTensorHandle, ValueSpec } from '@haft/core';
import { coveringSpec, invalidArgument, isInteger, specOf } from '@haft/core/internal';
import { dispatch } from '../execution/dispatch.js';
import { unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { state } from '../execution/state.js';
import { typeOf } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { requireFunction, requireSynchronous } from './callbacks.js';
import { type Traced, traceFunction } from './tracing.js';
import { childrenOf, mapTensors, type TensorTree, tensorsIn, type Values, withTensors } from './tree.js';

function requireScalar(value: unknown, kind: 'bool' | 'integer', op: string): Tensor {
  if (value instanceof Tensor && (value.partialShape?.length ?? 0) === 0) {
    if (kind === 'bool' ? value.dtype === 'bool' : isInteger(value.dtype)) return value;
  }
  const found = value instanceof Tensor ? typeOf(value) : describe(value);
  throw invalidArgument(
    `${op}: the ${kind === 'bool' ? 'condition' : 'index'} must be a scalar ${kind} tensor, not ${found}.`,
  );
}

/** `tree` with its keys in the order of `model`. The two must agree in structure, dtypes and leaves that are no tensors. */
function alignedTo(model: unknown, tree: unknown, subject: string, depth = 0): unknown {
  const [expected, actual] = [model, tree].map((each) => childrenOf(each, depth));
  const show = (value: unknown): string => (value instanceof Tensor ? typeOf(value) : describe(value));
  if (expected === undefined || actual === undefined) {
    const agree =
      model instanceof Tensor && tree instanceof Tensor ? model.dtype === tree.dtype : Object.is(model, tree);
    if (agree) return tree;
    throw invalidArgument(
      `${subject} differ: ${show(model)} and ${show(tree)}. Only the values and shapes of tensors may.`,
    );
  }
  const children = new Map(actual);
  if (children.size !== expected.length || expected.some(([key]) => !children.has(key))) {
    const [a, b] = [expected, actual].map((entries) => entries.map(([key]) => String(key)).join(', '));
    throw invalidArgument(`${subject} differ: one has the keys (${a}) and the other (${b}).`);
  }
  const entries = expected.map(
    ([key, child]) => [key, alignedTo(child, children.get(key), subject, depth + 1)] as const,
  );
  if (Array.isArray(model)) return entries.map(([, child]) => child);
  return model instanceof Map ? new Map(entries) : Object.fromEntries(entries);
}

/** One op takes several functions with one list of arguments, so each is given the captures of all. */
function withSharedCaptures<T>(
  traces: readonly Traced<unknown>[],
  use: (functions: AbstractFunction[], captures: AbstractTensorHandle[]) => T,
  returnsCaptures: (index: number) => boolean = () => false,
): T {
  const captures = [...new Set(traces.flatMap((traced) => traced.captures))];
  const functions = traces.map(({ fn, captures: own }, index) => {
    const tracer = fn.createTracer(fn.name);
    const declared = fn.inputs.slice(0, fn.inputs.length - own.length).map((spec) => tracer.addParameter(spec));
    const shared = new Map(captures.map((capture) => [capture, tracer.addParameter(capture)]));
    const results = fn.inline(tracer, [
      ...declared,
      ...own.map((capture) => shared.get(capture) as AbstractTensorHandle),
    ]);
    return tracer.finalize(returnsCaptures(index) ? [...results, ...shared.values()] : results);
  });
  return use(functions, captures);
}

type Tracer = <R>(name: string, parameters: readonly ValueSpec[], callback: (args: Tensor[]) => R) => Traced<R>;

/** Runs `use` with a way to trace callbacks, and lets go of their captures afterwards. */
function withTraces<T>(op: string, use: (trace: Tracer) => T): T {
  const traces: Traced<unknown>[] = [];
  const traceCallback: Tracer = (name, parameters, callback) => {
    const traced = traceFunction({ op, name, parameters }, callback);
    traces.push(traced);
    return traced;
  };
  try {
    return use(traceCallback);
  } finally {
    for (const traced of traces) traced.release();
  }
}

function traceBranches<T>(op: 'cond' | 'switchCase', selector: Tensor, branches: readonly (() => T)[]): T {
  return withTraces(op, (trace) => {
    const first = trace(`${op}_0`, [], () => branches[0]());
    const others = branches
      .slice(1)
      .map((branch, index) =>
        trace(`${op}_${index + 1}`, [], () =>
          alignedTo(first.result, requireSynchronous(branch(), op), `${op}: the results of the branches`),
        ),
      );
    const outputs = withSharedCaptures([first, ...others], (functions, captures) =>
      op === 'cond'
        ? dispatch('If', [selector, ...captures], { then_branch: functions[0], else_branch: functions[1] })
        : dispatch('Case', [selector, ...captures], { branches: functions }),
    );
    return withTensors(first.result, outputs);
  });
}

/**
 * Runs `whenTrue` or `whenFalse`, as a scalar bool says. Under `jit` both are traced and one runs in each call, so
 * their results must agree in structure and dtypes; shapes may differ.
 */
export function cond<T>(condition: Tensor | boolean, whenTrue: () => T, whenFalse: () => T): T {
  for (const branch of [whenTrue, whenFalse]) requireFunction(branch, 'cond');
  if (typeof condition !== 'boolean') {
    requireScalar(condition, 'bool', 'cond');
    if (state.trace !== undefined) return traceBranches('cond', condition, [whenTrue, whenFalse]);
  }
  const holds = typeof condition === 'boolean' ? condition : condition.item();
  return requireSynchronous((holds ? whenTrue : whenFalse)(), 'cond');
}

/** As `cond`, for the branch at a scalar integer index. An index out of range picks the last branch. */
export function switchCase<T>(index: Tensor, branches: readonly (() => T)[]): T {
  const op = 'switchCase';
  if (!Array.isArray(branches) || branches.length === 0) throw invalidArgument(`${op}: expected a list of functions.`);
  for (const branch of branches) requireFunction(branch, op);
  requireScalar(index, 'integer', op);
  if (state.trace === undefined) return requireSynchronous((branches[Number(index.item())] ?? branches.at(-1))(), op);
  return traceBranches(op, index.cast('int64').clip(-1, branches.length).cast('int32'), branches);
}

const LOOP_SUBJECT = 'whileLoop: the state and the result of the body';

function runLoop<T>(condition: (state: T) => Tensor, body: (state: T) => unknown, initial: T): T {
  const copy = (tree: unknown): T => mapTensors(tree, (x) => unary('Identity', x)) as T;
  const holds = (current: T): boolean =>
    scope(() => requireScalar(condition(current), 'bool', 'whileLoop').item() === true);
  return scope(() => {
    let current = copy(initial);
    while (holds(current)) {
      const previous = current;
      current = scope(() => copy(alignedTo(previous, requireSynchronous(body(previous), 'whileLoop'), LOOP_SUBJECT)));
      for (const x of tensorsIn(previous)) x.dispose();
    }
    return current;
  });
}

function traceLoop<T>(condition: (state: T) => Tensor, body: (state: T) => unknown, initial: T): T {
  const op = 'whileLoop';
  const values = tensorsIn(initial).map((x) => unary('Identity', x));
  return withTraces(op, (trace) => {
    const traceBody = (specs: readonly ValueSpec[]): Traced<unknown> =>
      trace('while_body', specs, (args) =>
        alignedTo(initial, requireSynchronous(body(withTensors(initial, args)), op), LOOP_SUBJECT),
      );
    let specs = values.map(({ handle }) => specOf(handle));
    let step = traceBody(specs);
    // A size that the body changes becomes free, and the body is traced again for that.
    for (;;) {
      const wider = specs.map((spec, index) => coveringSpec(spec, step.fn.outputs[index]));
      if (JSON.stringify(wider) === JSON.stringify(specs)) break;
      specs = wider;
      step = traceBody(specs);
    }
    const test = trace('while_cond', specs, (args) => requireScalar(condition(withTensors(initial, args)), 'bool', op));
    const outputs = withSharedCaptures(
      [test, step],
      (functions, captures) => dispatch('While', [...values, ...captures], { cond: functions[0], body: functions[1] }),
      (index) => index === 1,
    );
    return withTensors(initial, outputs);
  });
}

/**
 * Replaces the state by `body(state)` for as long as `condition(state)` holds, and returns it. The state is a tensor
 * or a tree of them; its structure and dtypes stay, and its shapes may change. What an iteration makes is freed after
 * it. Under `jit` the body is compiled once, however often it runs.
 */
export function whileLoop<T extends TensorTree>(
  condition: (state: Values<T>) => Tensor,
  body: (state: Values<T>) => Values<T>,
  initial: T,
): Values<T> {
  for (const callback of [condition, body]) requireFunction(callback, 'whileLoop');
  return (state.trace === undefined ? runLoop : traceLoop)(condition, body, initial as Values<T>);
}
