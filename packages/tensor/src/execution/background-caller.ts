// Calls functions off the event loop, for a context of any mode.

import { EagerContext } from '@haft/backend-eager';
import { TfrtContext } from '@haft/backend-tfrt';
import { callInBackground } from '@haft/backend-tfrt/internal';
import type { AbstractFunction, AbstractTensorHandle, HostTensor, ImmediateExecutionTensorHandle } from '@haft/core';
import { unrefAll } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import type { Context } from './contexts.js';
import { snapshotOf } from './host-transfer.js';
import { checkSignal } from './signals.js';
import { outsideTrace } from './state.js';

type Handle = ImmediateExecutionTensorHandle;

/** A function, and the handles that it takes after the caller's arguments. */
export interface Callee {
  readonly fn: AbstractFunction;
  readonly captures: readonly AbstractTensorHandle[];
}

export class BackgroundCaller {
  readonly #executor: TfrtContext;

  private constructor(private readonly context: TfrtContext | EagerContext) {
    this.#executor = TfrtContext.classof(context) ? context : new TfrtContext(context);
  }

  /** Undefined for a custom device, which decides itself how to run what it is given. */
  static on(context: Context): BackgroundCaller | undefined {
    return TfrtContext.classof(context) || EagerContext.classof(context) ? new BackgroundCaller(context) : undefined;
  }

  /**
   * Takes the arguments' values before it returns, and moves them to the context. If the callee is at hand, the call
   * also has its place among the uses of its variables by then. The results belong to the context, and are computed.
   */
  async call(
    callee: Callee | (() => Promise<Callee>),
    args: readonly (Tensor | HostTensor)[],
    signal: AbortSignal | undefined,
  ): Promise<Tensor[]> {
    const held: Handle[] = [];
    let results: Promise<Handle[]>;
    try {
      for (const arg of args) held.push(this.#hold(arg));
      for (const [index, handle] of held.entries()) {
        if (this.#isOnDevice(handle)) continue;
        if (handle.state === 'pending') await handle.ready();
        held[index] = this.#executor.copyHandle(handle);
        handle.unref();
      }
      const { fn, captures } = typeof callee === 'function' ? await callee() : callee;
      results = callInBackground(this.#executor, fn, [...held, ...(captures as Handle[])], signal);
    } finally {
      unrefAll(held);
    }
    const outputs = await results;
    try {
      checkSignal(signal, 'run');
      return outputs.map((output) => new Tensor(this.context.copyHandle(output)));
    } finally {
      unrefAll(outputs);
    }
  }

  #hold(arg: Tensor | HostTensor): Handle {
    return arg instanceof Tensor ? outsideTrace(() => snapshotOf(arg, 'run')) : this.#executor.createHandle(arg);
  }

  #isOnDevice(handle: Handle): boolean {
    const { device } = handle.context as Partial<EagerContext>;
    return handle.kind !== 'kCustomDevice' && device === this.#executor.device;
  }
}
