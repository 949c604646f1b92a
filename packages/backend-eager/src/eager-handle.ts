import { cloneHostTensor, type KeyedType, type RuntimeHandle } from '@haft/backend-graph/internal';
import type { Device, DeviceBuffer } from '@haft/compiler';
import { homeDevice } from '@haft/compiler/internal';
import {
  type AbstractTensorHandle,
  type DType,
  type HostTensor,
  ImmediateExecutionTensorHandle,
  type Shape,
  type TensorSpec,
} from '@haft/core';
import { failedPrecondition, invalidArgument, localDeviceName, type RefCounted } from '@haft/core/internal';
import { isTrackable } from '@haft/ops/internal';
import type { EagerContext } from './eager-context.js';

/** The object that a `resource` or `variant` stands for. */
export interface HandleObject {
  readonly payload: RefCounted;
  readonly content: TensorSpec | undefined;
}

/** A computed value. It has bytes on the device, or on the host until an op needs them there, or it has an object. */
export class EagerTensorHandle extends ImmediateExecutionTensorHandle implements RuntimeHandle {
  static override classof(handle: AbstractTensorHandle): handle is EagerTensorHandle {
    return handle.kind === 'kEager';
  }

  readonly kind = 'kEager';
  readonly dtype: DType;
  #buffer: DeviceBuffer | undefined;
  #value: HostTensor | undefined;
  readonly #object: HandleObject | undefined;

  /** @internal Takes over `buffer`, and the reference to the object's payload. */
  constructor(
    readonly context: EagerContext,
    /** @internal */
    readonly type: KeyedType,
    buffer: DeviceBuffer | undefined,
    value?: HostTensor,
    object?: HandleObject,
  ) {
    super();
    this.dtype = type.dtype;
    this.#buffer = buffer;
    this.#value = value;
    this.#object = object;
  }

  get shape(): Shape {
    return this.type.shape;
  }

  get deviceName(): string {
    return this.context.deviceName;
  }

  /** Strings stay in JavaScript's memory, whatever the device. */
  override get backingDeviceName(): string {
    return localDeviceName(this.#home.type);
  }

  override get payload(): RefCounted | undefined {
    return this.#object?.payload;
  }

  override get content(): TensorSpec | undefined {
    return this.#object?.content;
  }

  /** @internal */
  get buffer(): DeviceBuffer {
    this.#buffer ??= this.#home.upload(this.#value ?? this.#refuse());
    return this.#buffer;
  }

  /** @internal */
  hostValue(): HostTensor {
    if (this.#value !== undefined) return this.#value;
    const value = this.#home.download(this.buffer, this.type);
    // Sizes and axes are read again and again.
    if (isTrackable(this)) this.#value = value;
    return value;
  }

  resolve(): HostTensor {
    return this.#value === undefined ? this.#home.download(this.buffer, this.type) : cloneHostTensor(this.#value);
  }

  /** @internal */
  alias(context: EagerContext = this.context): EagerTensorHandle {
    const object = this.#object;
    object?.payload.ref();
    return new EagerTensorHandle(context, this.type, object ? undefined : this.buffer.share(), this.#value, object);
  }

  protected override destroy(): void {
    this.#buffer?.release();
    this.#buffer = undefined;
    this.#value = undefined;
    this.#object?.payload.unref();
  }

  get #home(): Device {
    return homeDevice(this.context.device, this.dtype);
  }

  #refuse(): never {
    if (this.#object)
      throw invalidArgument(`A ${this.dtype} tensor stands for an object, and has no elements to read.`);
    throw failedPrecondition('This handle was already released.');
  }
}
