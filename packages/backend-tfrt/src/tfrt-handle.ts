import type { EagerTensorHandle } from '@haft/backend-eager';
import {
  type AbstractTensorHandle,
  type DType,
  type HandleState,
  type HostTensor,
  ImmediateExecutionTensorHandle,
  type Shape,
  type Status,
  type TensorSpec,
  type ValueSpec,
} from '@haft/core';
import { failedPrecondition, isFullyKnown, OK, type RefCounted } from '@haft/core/internal';
import type { Task } from './task.js';
import type { TfrtContext } from './tfrt-context.js';

/** A value that may still have to be computed, or the error that came in its place. */
export class TfrtTensorHandle extends ImmediateExecutionTensorHandle {
  static override classof(handle: AbstractTensorHandle): handle is TfrtTensorHandle {
    return handle.kind === 'kTfrt';
  }

  readonly kind = 'kTfrt';
  readonly dtype: DType;
  /** What is known without waiting. */
  #spec: ValueSpec;
  /** Set when the producer is issued. Its bytes mean nothing until the producer has succeeded. */
  #value: EagerTensorHandle | undefined;

  /** @internal */
  constructor(
    readonly context: TfrtContext,
    spec: ValueSpec,
    /** @internal */
    readonly producer?: Task,
  ) {
    super();
    this.dtype = spec.dtype;
    this.#spec = spec;
  }

  /** @internal Takes over a value that has been computed. */
  static of(context: TfrtContext, value: EagerTensorHandle): TfrtTensorHandle {
    const handle = new TfrtTensorHandle(context, value);
    handle.#value = value;
    return handle;
  }

  /** @internal The type as far as it is known without waiting. */
  get spec(): ValueSpec {
    return this.#spec;
  }

  /** A shape that depends on data is waited for. If the op fails before it is known, this throws its error. */
  get shape(): Shape {
    const { shape } = this.#spec;
    return isFullyKnown(shape) ? shape : this.issued().shape;
  }

  get deviceName(): string {
    return this.context.deviceName;
  }

  override get backingDeviceName(): string {
    return this.#value?.backingDeviceName ?? this.deviceName;
  }

  override get content(): TensorSpec | undefined {
    return this.#spec.content;
  }

  override get payload(): RefCounted | undefined {
    return this.dtype === 'resource' || this.dtype === 'variant' ? this.issued().payload : undefined;
  }

  override get state(): HandleState {
    if (this.producer === undefined) return 'ready';
    if (!this.producer.poll()) return 'pending';
    return this.producer.error === undefined ? 'ready' : 'failed';
  }

  override get status(): Status {
    this.producer?.poll();
    return this.producer?.error ?? OK;
  }

  override async ready(): Promise<void> {
    if (this.producer?.poll() === false) await this.producer.ended();
    if (this.producer?.error !== undefined) throw this.producer.error;
  }

  override computed(): EagerTensorHandle {
    this.producer?.waitUntilEnded();
    return this.issued();
  }

  resolve(): HostTensor {
    return this.computed().resolve();
  }

  /** @internal Waits until the producer has been issued, and lends the handle that it made. */
  issued(): EagerTensorHandle {
    this.producer?.waitUntilIssued();
    if (this.producer?.error !== undefined) throw this.producer.error;
    if (this.#value === undefined) throw failedPrecondition('This handle was already released.');
    return this.#value;
  }

  /** @internal For the producer. Takes over the reference to `value`. */
  fulfil(value: EagerTensorHandle): void {
    this.#spec = value;
    if (this.refCount === 0) value.unref();
    else this.#value = value;
  }

  protected override destroy(): void {
    this.#value?.unref();
    this.#value = undefined;
  }
}
