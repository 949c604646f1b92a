// Turns an op or a function call into a task, after checking all that can be checked without waiting.

import type { EagerTensorHandle } from '@haft/backend-eager';
import type { AbstractFunction, Attrs, ImmediateExecutionTensorHandle } from '@haft/core';
import { elementCount, firstUserOf, isOpaque } from '@haft/core/internal';
import { bind, checkArguments, type InferenceInput, inferOutputs, type OpDef } from '@haft/ops/internal';
import { currentSignals } from './cancellation.js';
import { captureCallSite } from './failure.js';
import { specOfInput, Task, type Work } from './task.js';
import type { TfrtContext } from './tfrt-context.js';
import { TfrtTensorHandle } from './tfrt-handle.js';

type Handle = ImmediateExecutionTensorHandle;

/** Shape rules read axes, sizes and paddings. Anything larger is left for the op itself to read. */
const MOST_ELEMENTS_READ_AT_DISPATCH = 1024;

function signalsOf(context: TfrtContext): readonly AbortSignal[] {
  return context.signal === undefined ? currentSignals() : [...currentSignals(), context.signal];
}

function isAvailable(input: Handle): boolean {
  return input.state === 'ready' && (input.dtype !== 'resource' || firstUserOf(input.payload) === undefined);
}

function describeInput(input: Handle): InferenceInput {
  const { dtype, shape, content } = specOfInput(input);
  const fixedValue: InferenceInput['fixedValue'] = () => {
    if (input.state !== 'ready' || isOpaque(dtype)) return undefined;
    const isSmall = elementCount(input.shape) <= MOST_ELEMENTS_READ_AT_DISPATCH;
    return isSmall ? (input.computed() as EagerTensorHandle).hostValue() : undefined;
  };
  return { dtype, shape, content, fixedValue };
}

function addTask(context: TfrtContext, work: Omit<Work, 'site'>): { task: Task; outputs: TfrtTensorHandle[] } {
  const task = new Task(context, { ...work, site: captureCallSite() });
  const outputs = [...task.outputs];
  context.queue.add(task);
  const aborted = work.signals.find((signal) => signal.aborted);
  if (aborted !== undefined) task.cancel(aborted);
  return { task, outputs };
}

function dispatch(context: TfrtContext, work: Omit<Work, 'site' | 'signals'>): TfrtTensorHandle[] {
  context.queue.waitForRoom();
  const { outputs } = addTask(context, { ...work, signals: signalsOf(context) });
  context.queue.poll();
  return outputs;
}

function callOf(context: TfrtContext, fn: AbstractFunction, args: readonly Handle[]): Omit<Work, 'site' | 'signals'> {
  checkArguments(fn, args.map(specOfInput));
  return { name: fn.name, inputs: args, outputs: fn.outputs, start: (inputs) => context.eager.engine.call(fn, inputs) };
}

/** Borrows the arguments; the results are the caller's. */
export function submitCall(context: TfrtContext, fn: AbstractFunction, args: readonly Handle[]): TfrtTensorHandle[] {
  return dispatch(context, callOf(context, fn, args));
}

/**
 * Calls a function without ever blocking, even if the queue is full. It takes its place in the queue at once. Borrows
 * the arguments until it returns; the results, which have been computed, are the caller's.
 */
export async function callInBackground(
  context: TfrtContext,
  fn: AbstractFunction,
  args: readonly Handle[],
  signal: AbortSignal | undefined,
): Promise<TfrtTensorHandle[]> {
  const signals = signal === undefined ? signalsOf(context) : [...signalsOf(context), signal];
  const { task, outputs } = addTask(context, { ...callOf(context, fn, args), signals, isAwaited: true });
  context.queue.nudge();
  await task.ended();
  if (task.error === undefined) return outputs;
  for (const output of outputs) output.unref();
  throw task.error;
}

/** Borrows the inputs; the outputs are the caller's. */
export function submitOp(
  context: TfrtContext,
  def: OpDef,
  attrs: Attrs,
  inputs: readonly Handle[],
): TfrtTensorHandle[] {
  const { ops } = context.eager.engine;
  const adopt = (values: EagerTensorHandle[]): TfrtTensorHandle[] =>
    values.map((value) => TfrtTensorHandle.of(context, value));

  const isNext =
    context.queue.isIdle && inputs.every(isAvailable) && !signalsOf(context).some(({ aborted }) => aborted);
  const values = isNext ? inputs.map((input) => input.computed() as EagerTensorHandle) : undefined;
  const prepared = values && ops.find(def, attrs, values);
  if (values !== undefined && prepared?.planFor(values)?.isBrief) {
    try {
      return adopt(prepared.run(values));
    } catch {
      // It has changed nothing, and fails again as a task, which poisons its outputs.
    }
  }

  const described = inputs.map(describeInput);
  const op = prepared?.op ?? bind(def, described, attrs, (name) => context.findFunction(name));
  // Making a variable or a table depends on nothing, and its identity is needed to order its uses.
  if (inputs.length === 0 && op.outputDTypes.includes('resource')) return adopt(ops.run(def, attrs, []));
  return dispatch(context, {
    name: def.name,
    inputs,
    outputs: inferOutputs(op, described),
    start: (ready) => prepared?.steps(ready) ?? ops.steps(def, op.attrs as Attrs, ready),
  });
}
