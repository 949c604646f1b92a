import { GraphContext } from '@haft/backend-graph';
import { Hoister, type Recorder, type TracingOptions } from '@haft/backend-graph/internal';
import type { AbstractTensorHandle } from '@haft/core';
import { failedPrecondition } from '@haft/core/internal';
import { type Context, defaultContext } from './contexts.js';
import type { Setting } from './setting.js';

export type TracingEngine = new (name: string, options: TracingOptions) => Recorder;

export interface TraceOptions {
  readonly parent: Trace | undefined;
  /** The context of the arguments, if there are any. */
  readonly context: Context | undefined;
  readonly mayCreateVariables: boolean;
  /** The default is kGraph. A nested trace is always of its parent's kind. */
  readonly engine?: TracingEngine;
}

/** An open trace, with what the Tensor API knows of the call that started it. */
export class Trace {
  readonly graph: Recorder;
  readonly settings = new Map<Setting<unknown>, { readonly value: unknown } | undefined>();
  readonly #parent: Trace | undefined;
  readonly #mayCreateVariables: boolean;
  /** Nested traces share these with the outermost one. */
  readonly #shared: {
    context: Context | undefined;
    readonly arguments: Map<AbstractTensorHandle, AbstractTensorHandle>;
    readonly hoister: Hoister;
  };

  constructor(name: string, { parent, context, mayCreateVariables, engine }: TraceOptions) {
    this.#parent = parent;
    this.#mayCreateVariables = mayCreateVariables && (parent === undefined || parent.#mayCreateVariables);
    this.#shared = parent
      ? parent.#shared
      : { context, arguments: new Map(), hoister: new Hoister((parameter) => this.#argumentFor(parameter)) };
    const functions = { findFunction: (fn: string) => this.context.findFunction(fn) };
    const options = { parent: parent?.graph, capturesValues: true, functions };
    this.graph = parent?.graph.createTracer(name, options) ?? new (engine ?? GraphContext)(name, options);
  }

  /** The context in which the function will run: that of its arguments, or of the first tensor that it meets. */
  get context(): Context {
    return this.#shared.context ?? defaultContext();
  }

  get suggestedContext(): Context | undefined {
    return this.#shared.context;
  }

  suggestContext(context: Context | undefined): void {
    this.#shared.context ??= context;
  }

  /** Only the first use of a setting counts. */
  noteSetting(setting: Setting<unknown>, found: { readonly value: unknown } | undefined): void {
    if (!this.settings.has(setting)) this.settings.set(setting, found);
    this.#parent?.noteSetting(setting, found);
  }

  /** Says what the call that is being traced passes for a parameter. */
  bindArgument(parameter: AbstractTensorHandle, argument: AbstractTensorHandle): void {
    this.#shared.arguments.set(parameter, argument);
  }

  /** Computes a new variable's initial value now, once. The result is only lent. */
  initialValue(handle: AbstractTensorHandle): AbstractTensorHandle {
    this.checkMayCreateVariables();
    return this.#shared.hoister.evaluate(handle, this.context);
  }

  checkMayCreateVariables(): void {
    if (this.#mayCreateVariables) return;
    throw failedPrecondition(
      `variable: ${this.graph.name} made a variable when it was traced again. Only its first trace may: ` +
        'make the variable outside the function, or only when it does not exist yet.',
    );
  }

  /** The graph still holds its captures. */
  end(): void {
    if (this.#parent === undefined) this.#shared.hoister.release();
  }

  #argumentFor(parameter: AbstractTensorHandle): AbstractTensorHandle {
    const argument = this.#shared.arguments.get(parameter);
    if (argument !== undefined) return argument;
    throw failedPrecondition(
      'variable: its initial value depends on a value that is not known until the function runs.',
    );
  }
}
