import type { EagerContext, EagerTensorHandle } from '@haft/backend-eager';
import type { Device } from '@haft/compiler';
import {
  type AbstractContext,
  type AbstractFunction,
  type HostTensor,
  ImmediateExecutionContext,
  type ImmediateExecutionTensorHandle,
  isa,
  type StatusError,
  type TensorType,
  type Upload,
} from '@haft/core';
import { NO_ATTRS, yieldIfOverdue } from '@haft/core/internal';
import { findOp, type OpDef } from '@haft/ops/internal';
import { Queue, type QueueLimits } from './queue.js';
import { submitOp } from './submit.js';
import { TfrtTensorHandle } from './tfrt-handle.js';
import { TfrtOperation } from './tfrt-operation.js';

/** The options of `TfrtContext`. */
export interface TfrtContextOptions {
  readonly queue?: QueueLimits;
  /** Cancels all that is queued when it aborts, and all that is dispatched after that. */
  readonly signal?: AbortSignal;
}

/** An executor: it queues ops, and runs them in order. All else is the eager context's, which several may share. */
export class TfrtContext extends ImmediateExecutionContext {
  static override classof(context: AbstractContext): context is TfrtContext {
    return context.kind === 'kTfrt';
  }

  readonly kind = 'kTfrt';
  readonly deviceName: string;
  readonly device: Device;
  readonly signal: AbortSignal | undefined;
  /** @internal */
  readonly queue: Queue;

  /** Borrows `eager`. */
  constructor(
    readonly eager: EagerContext,
    options: TfrtContextOptions = {},
  ) {
    super();
    this.deviceName = eager.deviceName;
    this.device = eager.device;
    this.signal = options.signal;
    this.queue = new Queue(options.queue ?? {});
  }

  /** The first failure since `clearError`, among the ops that have ended. */
  get error(): StatusError | undefined {
    this.queue.poll();
    return this.queue.error;
  }

  createOperation(): TfrtOperation {
    return new TfrtOperation(this);
  }

  createConstant(value: HostTensor): TfrtTensorHandle {
    return TfrtTensorHandle.of(this, this.eager.createConstant(value));
  }

  createHandle(value: HostTensor): TfrtTensorHandle {
    return TfrtTensorHandle.of(this, this.eager.createHandle(value));
  }

  override startUpload(type: TensorType): Upload {
    const upload = this.eager.startUpload(type);
    return { ...upload, finish: () => TfrtTensorHandle.of(this, upload.finish() as EagerTensorHandle) };
  }

  /** Only a value that another device is still computing is waited for. */
  copyHandle(handle: ImmediateExecutionTensorHandle): TfrtTensorHandle {
    const isQueuedHere = isa(handle, TfrtTensorHandle) && handle.context.device === this.device;
    if (isQueuedHere && handle.state !== 'ready')
      return submitOp(this, findOp('Identity') as OpDef, NO_ATTRS, [handle])[0];
    return TfrtTensorHandle.of(this, this.eager.copyHandle(handle));
  }

  registerFunction(fn: AbstractFunction): void {
    this.eager.registerFunction(fn);
  }

  removeFunction(name: string): void {
    this.eager.removeFunction(name);
  }

  findFunction(name: string): AbstractFunction | undefined {
    return this.eager.findFunction(name);
  }

  override async ready(): Promise<void> {
    await yieldIfOverdue();
    for (let task = this.queue.obstruction; task !== undefined; task = this.queue.obstruction) await task.ended();
  }

  override async wait(): Promise<void> {
    for (const task of this.queue.unfinished) await task.ended();
    if (this.queue.error !== undefined) throw this.queue.error;
  }

  override waitSync(): void {
    for (const task of this.queue.unfinished) task.waitUntilEnded();
    if (this.queue.error !== undefined) throw this.queue.error;
  }

  override clearError(): void {
    this.queue.poll();
    this.queue.error = undefined;
  }

  /** What is queued still runs. */
  release(): void {
    this.customDevices?.release();
  }
}
