// One op or function call on its way through a queue.
//
// A task is *issued* once it needs nothing more from JavaScript: its outputs have buffers, its variables are assigned,
// and at most its last run is still on the device. It has *ended* once that run has too, or it has failed.

import type { EagerTensorHandle } from '@haft/backend-eager';
import type { QueuedRun } from '@haft/compiler';
import { type ImmediateExecutionTensorHandle, StatusError, type ValueSpec } from '@haft/core';
import {
  byteLength,
  cancelReservation,
  failedPrecondition,
  inTurn,
  isFullyKnown,
  type RefCounted,
  type ResourceUser,
  reserve,
  unrefAll,
  userBefore,
} from '@haft/core/internal';
import type { Steps } from '@haft/ops/internal';
import { cancelledBy, unwatch, watch } from './cancellation.js';
import { type CallSite, failureAt } from './failure.js';
import { type Hindrance, Interpreter, type Progress } from './interpreter.js';
import type { TfrtContext } from './tfrt-context.js';
import { TfrtTensorHandle } from './tfrt-handle.js';

export interface Work {
  /** Of the op or function. */
  readonly name: string;
  readonly inputs: readonly ImmediateExecutionTensorHandle[];
  readonly outputs: readonly ValueSpec[];
  readonly signals: readonly AbortSignal[];
  readonly site: CallSite;
  /** Says that the caller awaits the outcome, so that the context need not report a failure as well. */
  readonly isAwaited?: boolean;
  start(inputs: readonly EagerTensorHandle[]): Steps<EagerTensorHandle[]>;
}

export function specOfInput(input: ImmediateExecutionTensorHandle): ValueSpec {
  return TfrtTensorHandle.classof(input) ? input.spec : input;
}

function producerOf(input: ImmediateExecutionTensorHandle): Task | undefined {
  return TfrtTensorHandle.classof(input) ? input.producer : undefined;
}

function knownBytes(specs: readonly ValueSpec[]): number {
  let bytes = 0;
  for (const { dtype, shape } of specs) bytes += isFullyKnown(shape) ? byteLength({ dtype, shape }) : 0;
  return bytes;
}

/** Most of a model's inputs are variables, whose handles take no bytes. */
function bytesOfInputs({ inputs }: Work): number {
  return knownBytes(inputs.filter((input) => input.dtype !== 'resource').map(specOfInput));
}

export class Task implements ResourceUser {
  isIssued = false;
  hasEnded = false;
  error: StatusError | undefined;
  /** What its inputs and outputs take, as far as their shapes are known. */
  bytes: number;
  readonly isAwaited: boolean;
  /** These three are dropped when they have served, as the outputs keep the task alive. */
  outputs: readonly TfrtTensorHandle[];
  #work: Work | undefined;
  #producers: readonly Task[];
  #resources: RefCounted[] = [];
  #interpreter: Interpreter | undefined;
  #progress: Progress<EagerTensorHandle[]> | undefined;
  #isStepping = false;
  #cancellation: StatusError | undefined;
  readonly #issueCallbacks: (() => void)[] = [];
  #ended: Promise<void> | undefined;
  #announceEnd: (() => void) | undefined;

  /** Borrows the inputs. The outputs each have a reference for the caller. */
  constructor(
    readonly context: TfrtContext,
    work: Work,
  ) {
    const { inputs } = work;
    this.#work = work;
    this.isAwaited = work.isAwaited === true;
    this.bytes = bytesOfInputs(work) + knownBytes(work.outputs);
    this.outputs = work.outputs.map((spec) => new TfrtTensorHandle(context, spec, this));
    this.#producers = [...new Set(inputs.map(producerOf).filter((producer) => producer !== undefined))];
    for (const input of inputs) this.#hold(input);
    reserve(this.#resources, this);
    for (const signal of work.signals) watch(signal, this);
  }

  get hasStarted(): boolean {
    return this.#progress !== undefined;
  }

  /** The run that an issued task is waiting for. */
  get run(): QueuedRun | undefined {
    return this.#interpreter?.launched?.run;
  }

  /** Goes on until the task has been issued, or something hinders it. */
  step(): Hindrance | undefined {
    if (this.#isStepping) throw failedPrecondition('A queued op tried to wait for itself, or for a later one.');
    this.#progress ??= this.#issue(this.#work as Work);
    const progress = this.#progress;
    let results: EagerTensorHandle[];
    this.#isStepping = true;
    try {
      const state = inTurn(() => progress.next());
      if (!state.done) return state.value;
      results = state.value;
    } catch (error) {
      this.#fail(error);
      return undefined;
    } finally {
      this.#isStepping = false;
    }
    this.#succeed(results);
    return undefined;
  }

  /** Moves the queue on as far as it can without waiting, and says whether the task has ended. */
  poll(): boolean {
    if (!this.hasEnded) this.context.queue.poll();
    return this.collect();
  }

  /** Ends the task if its last run has ended. */
  collect(): boolean {
    if (this.hasEnded || !this.isIssued) return this.hasEnded;
    const launched = this.#interpreter?.launched;
    const status = launched?.run.poll();
    if (status === undefined) return false;
    if (status.code === 'OK') this.#end();
    else this.#fail(launched?.explain(status));
    return true;
  }

  waitUntilIssued(): void {
    if (!this.isIssued) this.context.queue.driveUntilIssued(this);
  }

  waitUntilEnded(): void {
    this.waitUntilIssued();
    this.run?.wait();
    this.poll();
  }

  afterIssue(callback: () => void): void {
    if (this.isIssued) callback();
    else this.#issueCallbacks.push(callback);
  }

  /** It never rejects. */
  ended(): Promise<void> {
    this.#ended ??= new Promise((resolve) => {
      if (this.hasEnded) resolve();
      else this.#announceEnd = resolve;
    });
    return this.#ended;
  }

  cancel(signal: AbortSignal): void {
    if (this.#work === undefined) return;
    const { name, site } = this.#work;
    this.#cancellation ??= failureAt(site, cancelledBy(signal, name));
    if (this.hasStarted) this.run?.cancel();
    else this.#fail(this.#cancellation);
    this.collect();
    this.context.queue.wake();
  }

  #hold(input: ImmediateExecutionTensorHandle): void {
    input.ref();
    if (input.dtype !== 'resource') return;
    const producer = producerOf(input);
    if (producer === undefined || (producer.isIssued && producer.error === undefined)) {
      this.#resources.push(input.payload as RefCounted);
    } else {
      // It will be one of the producer's own resources, or a new one.
      this.#resources = [...new Set([...this.#resources, ...producer.#resources])];
    }
  }

  *#issue(work: Work): Progress<EagerTensorHandle[]> {
    for (let earlier = this.#unissuedPredecessor(); earlier !== undefined; earlier = this.#unissuedPredecessor()) {
      yield earlier;
      this.#checkAlive();
    }
    this.#checkAlive();
    const pendingInputs = new Map<object, QueuedRun>();
    const inputs = work.inputs.map((input) => {
      const value = TfrtTensorHandle.classof(input) ? input.issued() : (input as EagerTensorHandle);
      const run = producerOf(input)?.run;
      if (run !== undefined) pendingInputs.set(value, run);
      return value;
    });
    const { queue } = this.context;
    this.#interpreter = new Interpreter({
      pendingInputs,
      latestRun: () => queue.latestRun,
      mayBlock: () => queue.mayBlock,
      checkAlive: () => this.#checkAlive(),
    });
    return yield* this.#interpreter.interpret(work.start(inputs));
  }

  #unissuedPredecessor(): Task | undefined {
    const user = userBefore(this.#resources, this) as Task | undefined;
    return user ?? this.#producers.find((producer) => !producer.isIssued);
  }

  /** A cancellation or a failed input outranks whatever else goes wrong because of it. */
  #rootCause(): StatusError | undefined {
    return this.#cancellation ?? this.#producers.find((producer) => producer.collect() && producer.error)?.error;
  }

  #checkAlive(): void {
    const cause = this.#rootCause();
    if (cause !== undefined) throw cause;
  }

  #succeed(results: readonly EagerTensorHandle[]): void {
    const work = this.#work as Work;
    for (const [index, output] of this.outputs.entries()) output.fulfil(results[index]);
    this.context.queue.reweigh(this, bytesOfInputs(work) + knownBytes(results));
    const { run } = this;
    this.#markIssued();
    if (run === undefined) this.#end();
    else void run.ended().then(() => this.collect());
  }

  #fail(thrown: unknown): void {
    const { name, site } = this.#work as Work;
    const error =
      thrown instanceof StatusError ? thrown : new StatusError('INTERNAL', `${name}: ${thrown}`, { cause: thrown });
    this.error = this.#rootCause() ?? failureAt(site, error);
    this.#markIssued();
    this.#end();
  }

  #markIssued(): void {
    if (this.isIssued) return;
    this.isIssued = true;
    this.outputs = [];
    unrefAll((this.#work as Work).inputs);
    cancelReservation(this.#resources, this);
    this.#resources = [];
    this.context.queue.noteIssued(this);
    for (const callback of this.#issueCallbacks.splice(0)) callback();
  }

  #end(): void {
    for (const signal of (this.#work as Work).signals) unwatch(signal, this);
    this.hasEnded = true;
    this.#work = undefined;
    this.#producers = [];
    this.#interpreter = undefined;
    this.#progress = undefined;
    this.context.queue.noteEnded(this);
    this.#announceEnd?.();
  }
}
