// The one way from the Tensor API to an op.

import type { AbstractContext, ImmediateExecutionTensorHandle } from '@haft/core';
import { AbstractTensorHandle, type Attrs, type DType, type HostTensor, StatusError } from '@haft/core';
import { executeOp, failedPrecondition, NO_ATTRS } from '@haft/core/internal';
import { handleOf, Tensor } from '../tensor.js';
import { knownTypeOf } from '../values/print.js';
import { variableBehind } from '../variable-registry.js';
import { type Context, checkContext, defaultContext } from './contexts.js';
import { activeContext, state } from './state.js';

/** A tensor, a fixed value such as an axis, or a handle that is passed on as it is. */
export type Input = Tensor | HostTensor | AbstractTensorHandle;

/** The context of a handle that has a value. */
export function contextOf(handle: AbstractTensorHandle | undefined): Context | undefined {
  return (handle as ImmediateExecutionTensorHandle | undefined)?.context;
}

/** The handle that an op is given, which for a variable is its resource. */
export function liveHandle(tensor: Tensor, op: string): AbstractTensorHandle {
  const handle = handleOf(tensor);
  if (handle !== undefined) return handle;
  const type = knownTypeOf(tensor);
  throw failedPrecondition(
    `${op}: a ${type} tensor was used after it was disposed. If a scope made it, return it from there or keep() it.`,
  );
}

/** The context of the first async input, or else that of the first input that has one. */
export function contextOfInputs(inputs: readonly Input[]): Context | undefined {
  let first: Context | undefined;
  for (let i = 0; i < inputs.length; i++) {
    const input = inputs[i];
    const handle =
      input instanceof Tensor ? handleOf(input) : input instanceof AbstractTensorHandle ? input : undefined;
    if (handle?.kind === 'kTfrt') return contextOf(handle);
    first ??= contextOf(handle);
  }
  return first;
}

/** Where an op on these inputs runs, unless a trace takes it. */
function homeOf(inputs: readonly Input[], requested: Context | undefined): Context {
  const home = requested ?? contextOfInputs(inputs);
  const { trace } = state;
  if (trace === undefined) return home ?? defaultContext();
  trace.suggestContext(home);
  return trace.context;
}

function announceVariable(resource: AbstractTensorHandle): void {
  if (state.recordings.length === 0) return;
  const variable = variableBehind(resource);
  if (variable === undefined) return;
  for (const recording of state.recordings) recording.onVariable?.(variable);
}

/** The handle for an input, with a reference for the caller. A variable gives its current value. */
function acquire(context: AbstractContext, input: Input, op: string): AbstractTensorHandle {
  if (input instanceof Tensor) {
    const handle = liveHandle(input, op);
    if (handle.dtype !== 'resource') return handle.ref();
    announceVariable(handle);
    if (input.dtype === 'resource') return handle.ref();
    return executeOp(context, 'ReadVariableOp', [handle], { dtype: input.dtype })[0];
  }
  if (!(input instanceof AbstractTensorHandle)) return context.createConstant(input);
  if (input.dtype === 'resource') announceVariable(input);
  return input.ref();
}

/** Calls `issue` with the active context and a handle for each input, which it only borrows. */
export function withHandles<T>(
  op: string,
  inputs: readonly Input[],
  requested: Context | undefined,
  issue: (context: AbstractContext, handles: readonly AbstractTensorHandle[], op: string, attrs: Attrs) => T,
  attrs: Attrs = NO_ATTRS,
): T {
  if (requested !== undefined) checkContext(requested, op);
  const context = activeContext(homeOf(inputs, requested));
  const handles = new Array<AbstractTensorHandle>(inputs.length);
  let acquired = 0;
  try {
    for (; acquired < inputs.length; acquired++) handles[acquired] = acquire(context, inputs[acquired], op);
    return issue(context, handles, op, attrs);
  } catch (error) {
    // The stack then starts beside the caller's line, not deep in a shape rule.
    if (error instanceof StatusError) restartStack(error);
    throw error;
  } finally {
    while (acquired > 0) handles[--acquired].unref();
  }
}

function restartStack(error: StatusError): void {
  const frames = error.stack?.split('\n    at ') ?? [];
  const first = frames.findIndex((frame) => frame.startsWith(`${withHandles.name} `));
  if (first > 0) error.stack = [frames[0], ...frames.slice(first + 1)].join('\n    at ');
}

function execute(
  context: AbstractContext,
  handles: readonly AbstractTensorHandle[],
  op: string,
  attrs: Attrs,
): AbstractTensorHandle[] {
  return executeOp(context, op, handles, attrs);
}

/** Runs an op. `context` places one that has no tensor among its inputs. */
export function dispatch(op: string, inputs: readonly Input[], attrs?: Attrs, context?: Context): Tensor[] {
  return withHandles(op, inputs, context, execute, attrs).map((handle) => new Tensor(handle));
}

/** Runs an op that has one output. */
export function apply<D extends DType>(
  op: string,
  inputs: readonly Input[],
  attrs?: Attrs,
  context?: Context,
): Tensor<D> {
  return new Tensor<D>(withHandles(op, inputs, context, execute, attrs)[0]);
}
