// Turns a callback into a graph function.

import type { AbstractFunction, AbstractTensorHandle, ValueSpec } from '@haft/core';
import type { Context } from '../execution/contexts.js';
import { withHandles } from '../execution/dispatch.js';
import { currentScope, runIn, Scope } from '../execution/scope.js';
import type { SettingsSeen } from '../execution/setting.js';
import { state, withState } from '../execution/state.js';
import { Trace, type TracingEngine } from '../execution/trace.js';
import { Tensor } from '../tensor.js';
import { requireSynchronous } from './callbacks.js';
import { tensorsIn } from './tree.js';

export interface TraceRequest {
  /** The user-facing function that is tracing, for messages. */
  readonly op: string;
  readonly name: string;
  readonly parameters: readonly ValueSpec[];
  /** What this call passes for them, where that is known. */
  readonly args?: readonly AbstractTensorHandle[];
  readonly context?: Context;
  readonly mayCreateVariables?: boolean;
  readonly engine?: TracingEngine;
}

export interface Traced<Result> {
  readonly fn: AbstractFunction;
  /** The function's last arguments. The trace holds them until it is released. */
  readonly captures: readonly AbstractTensorHandle[];
  /** What the callback returned. Its tensors only mark places now. */
  readonly result: Result;
  /** Where it runs if no argument says: the context of a tensor that it met, or else the default one. */
  readonly context: Context | undefined;
  readonly settings: SettingsSeen;
  release(): void;
}

/** Tapes around the trace do not see its ops: they see the one op that later runs the function. */
export function traceFunction<Result>(
  request: TraceRequest,
  callback: (parameters: Tensor[]) => Result,
): Traced<Result> {
  const { op, name, context, args, engine, mayCreateVariables = true } = request;
  const trace = new Trace(name, { parent: state.trace, context, mayCreateVariables, engine });
  const temporaries = new Scope(currentScope());
  const record = (): Traced<Result> => {
    const parameters = request.parameters.map((spec) => trace.graph.addParameter(spec));
    for (const [index, argument] of args?.entries() ?? []) trace.bindArgument(parameters[index], argument);
    const result = requireSynchronous(callback(parameters.map((parameter) => new Tensor(parameter))), op);
    const outputs = withHandles(op, tensorsIn(result), undefined, (_, handles) =>
      handles.map((handle) => trace.graph.capture(handle)),
    );
    const { graph, suggestedContext } = trace;
    return {
      fn: graph.finalize(outputs),
      captures: graph.captures,
      result,
      context: suggestedContext,
      settings: trace.settings,
      release: () => graph.release(),
    };
  };
  try {
    // The tensors of a trace hold no memory, and a later use of one should say that it escaped, not that it was disposed.
    return runIn(temporaries, () => withState({ trace, recordings: [] }, record));
  } catch (error) {
    trace.graph.release();
    throw error;
  } finally {
    trace.end();
  }
}
