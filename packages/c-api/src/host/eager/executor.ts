// Asynchronous executors. The queue is a TfrtContext's. This adds what TensorFlow is stricter about: a failure abandons
// all the ops behind it, and then new ones are refused.

import { TfrtContext } from '@haft/backend-tfrt';
import { type DType, type ImmediateExecutionTensorHandle as Handle, StatusError } from '@haft/core';
import { RefCounted, unrefAll } from '@haft/core/internal';
import { lend, lookUp } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { eager } from '../runtime.js';
import { withTensorFlowCode } from '../status-codes.js';
import type { PreparedOp } from './prepared-op.js';

/** A program that has paused for this long after queueing a bad op may count on its having failed. */
const MILLISECONDS_TO_SURFACE = 20;

/** An output of a queued op, or the error in its place. */
export class QueuedValue extends RefCounted {
  constructor(
    private readonly executor: Executor,
    readonly dtype: DType,
    public outcome: Handle | StatusError,
  ) {
    super();
  }

  /** Lends the handle without waiting for it. */
  peek(): Handle {
    if (this.outcome instanceof StatusError) throw this.outcome;
    return this.outcome;
  }

  /** Throws its error, if it has one by now. */
  checkStatus(): void {
    this.executor.collect();
    if (this.outcome instanceof StatusError) throw this.executor.surface(this.outcome);
  }

  /** Lends the computed handle, or throws the error. */
  wait(): Handle {
    this.executor.collect(this);
    this.checkStatus();
    return this.peek().computed();
  }

  poison(error: StatusError): void {
    this.destroy();
    this.outcome = error;
  }

  protected override destroy(): void {
    if (!(this.outcome instanceof StatusError)) this.outcome.unref();
  }
}

export class Executor extends RefCounted {
  readonly #context = new TfrtContext(eager);
  /** The outputs that are not yet known to be good, oldest first. It holds a reference to each. */
  readonly #unchecked = new Set<QueuedValue>();
  #failure: StatusError | undefined;
  /**
   * TensorFlow's ops fail on another thread, some time after they are queued, and until then it takes more. So the
   * refusing starts only when the program has seen the failure, or has had time to.
   */
  #isRefusing = false;

  /** Borrows the inputs; the outputs are the caller's. */
  submit(op: PreparedOp, inputs: readonly (Handle | QueuedValue)[]): QueuedValue[] {
    if (this.#isRefusing) throw this.#failure;
    // An op behind a failure must have no effect, so one that could have any waits to find out.
    const hasEffects = op.isStateful || op.outputs.length === 0;
    this.collect(hasEffects ? 'all' : undefined);
    try {
      if (this.#failure === undefined) return this.#dispatch(op, inputs);
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      this.collect('all');
      this.#fail(error);
    }
    return op.outputs.map((dtype) => new QueuedValue(this, dtype, this.#failure as StatusError));
  }

  /** Takes note of the ops that have ended, after waiting for those up to `last`. */
  collect(last?: QueuedValue | 'all'): void {
    for (const value of this.#unchecked) {
      const handle = value.peek();
      const mustWait = last === 'all' || (last !== undefined && this.#unchecked.has(last));
      if (!mustWait && handle.state === 'pending') return;
      try {
        handle.computed();
      } catch (error) {
        if (!(error instanceof StatusError)) throw error;
        this.#fail(error);
        return;
      }
      this.#unchecked.delete(value);
      value.unref();
    }
  }

  /** Notes that the program is about to see an error. */
  surface(error: StatusError): StatusError {
    if (error === this.#failure) this.#isRefusing = true;
    return error;
  }

  wait(): void {
    this.collect('all');
    if (this.#failure !== undefined) throw this.surface(this.#failure);
  }

  clearError(): void {
    this.collect();
    this.#context.clearError();
    this.#failure = undefined;
    this.#isRefusing = false;
  }

  protected override destroy(): void {
    this.collect('all');
  }

  #dispatch(op: PreparedOp, inputs: readonly (Handle | QueuedValue)[]): QueuedValue[] {
    const handles = inputs.map((input) => (input instanceof QueuedValue ? input.peek() : input));
    // Without an output, nothing would show its place among the failures.
    const outputs = op.run(op.outputs.length === 0 ? eager : this.#context, handles);
    const values = outputs.map((output) => new QueuedValue(this, output.dtype, output));
    for (const value of values) this.#unchecked.add(value.ref());
    return values;
  }

  /** Abandons all that is unchecked. */
  #fail(error: StatusError): void {
    if (this.#failure !== undefined) return;
    const failure = withTensorFlowCode(error) as StatusError;
    this.#failure = failure;
    for (const value of this.#unchecked) value.poison(failure);
    unrefAll(this.#unchecked);
    this.#unchecked.clear();
    setTimeout(() => this.surface(failure), MILLISECONDS_TO_SURFACE);
  }
}

export const EXECUTOR_COMMANDS: Commands = {
  'executor.new': (_, reply) => reply.int(lend(new Executor())),
  'executor.wait': (request) => lookUp(request.int(), Executor).wait(),
  'executor.clear': (request) => lookUp(request.int(), Executor).clearError(),
};
