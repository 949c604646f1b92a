import {
  type AbstractTensorHandle,
  type DType,
  type HandleState,
  type HostTensor,
  ImmediateExecutionTensorHandle,
  type Shape,
  type TensorSpec,
} from '@haft/core';
import {
  failedPrecondition,
  internalError,
  invalidArgument,
  isDType,
  isFullyKnown,
  type RefCounted,
  type VariableResource,
} from '@haft/core/internal';
import { guarded, warnIfFails } from './guard.js';
import type { DevicePlacement } from './placement.js';
import type { CustomTensor } from './protocol.js';

/** Holds a plug-in's data for the handles that share it. */
interface Cell<Data extends CustomTensor> {
  readonly data: Data;
  readonly deviceName: string;
  handles: number;
  /** The name and type of a variable, for a device that keeps its variables to itself. */
  declaration?: VariableResource;
}

function leave(cell: Cell<CustomTensor>): void {
  if (--cell.handles === 0) warnIfFails(cell.deviceName, 'release', () => cell.data.release());
}

const forgotten = /* @__PURE__ */ new FinalizationRegistry(leave);

function isSize(size: unknown): boolean {
  return size === null || (Number.isSafeInteger(size) && (size as number) >= -1);
}

/** A value on a custom device: that device's own data. */
export class CustomDeviceTensorHandle<Data extends CustomTensor = CustomTensor> extends ImmediateExecutionTensorHandle {
  static override classof(handle: AbstractTensorHandle): handle is CustomDeviceTensorHandle {
    return handle.kind === 'kCustomDevice';
  }

  /** @internal Takes over `data`, even if it throws. */
  static create<Data extends CustomTensor>(
    placement: DevicePlacement<Data>,
    data: Data,
  ): CustomDeviceTensorHandle<Data> {
    const { deviceName } = placement;
    if (typeof data?.release === 'function' && isDType(data.dtype)) {
      return new CustomDeviceTensorHandle(placement, { data, deviceName, handles: 0 });
    }
    if (typeof data?.release === 'function') warnIfFails(deviceName, 'release', () => data.release());
    throw invalidArgument(`wrap: a tensor of ${deviceName} needs a dtype, a shape and a release method.`);
  }

  readonly kind = 'kCustomDevice';
  readonly dtype: DType;
  /** @internal Whether anyone but its maker has ever held it. */
  wasShared = false;
  readonly #cell: Cell<Data>;
  #shape: Shape | undefined;

  private constructor(
    readonly context: DevicePlacement<Data>,
    cell: Cell<Data>,
  ) {
    super();
    this.dtype = cell.data.dtype;
    this.#cell = cell;
    cell.handles++;
    forgotten.register(this, cell, this);
  }

  /** What the device passed to `wrap`. Only lent. */
  get data(): Data {
    if (this.refCount === 0) throw failedPrecondition('This handle was already released.');
    return this.#cell.data;
  }

  get deviceName(): string {
    return this.context.deviceName;
  }

  /** A size that the device does not know is null here, as in a trace, and -1 from `dim`. */
  get shape(): Shape {
    this.#shape ??= this.#askForShape();
    return this.#shape;
  }

  override get onDeviceShape(): Shape {
    return this.shape.map((size) => size ?? -1);
  }

  /** -1 if a size is not known. */
  override get numElements(): number {
    return isFullyKnown(this.shape) ? super.numElements : -1;
  }

  override get content(): TensorSpec | undefined {
    return this.#cell.declaration?.spec ?? this.#cell.data.underlying?.content;
  }

  override get payload(): RefCounted | undefined {
    return this.#cell.declaration ?? this.#cell.data.underlying?.payload;
  }

  /** Its status is always OK, so a failure shows only when it is read. */
  override get state(): HandleState {
    return this.#cell.data.underlying?.state === 'pending' ? 'pending' : 'ready';
  }

  override dim(axis: number): number {
    return super.dim(axis) ?? -1;
  }

  override ref(): this {
    this.wasShared = true;
    return super.ref();
  }

  resolve(): HostTensor {
    const copy = this.context.copyOut(this, this.context.host);
    try {
      return copy.resolve();
    } finally {
      copy.unref();
    }
  }

  override ready(): Promise<void> {
    return this.#cell.data.underlying?.ready() ?? super.ready();
  }

  override summarizeValue(): string {
    const { data } = this;
    if (data.summarize === undefined) return super.summarizeValue();
    return guarded(this.deviceName, 'summarize', () => String(data.summarize?.()));
  }

  /** @internal A handle with an identity of its own, for the same data. */
  alias(): CustomDeviceTensorHandle<Data> {
    return new CustomDeviceTensorHandle(this.context, this.#cell);
  }

  /** @internal */
  declare(variable: VariableResource): void {
    this.#cell.declaration = variable;
  }

  protected override destroy(): void {
    forgotten.unregister(this);
    leave(this.#cell);
  }

  #askForShape(): Shape {
    // A disposed tensor is still described in messages, but its data must be left alone.
    if (this.refCount === 0) return null as unknown as Shape;
    const shape: unknown = guarded(this.deviceName, 'shape', () => this.#cell.data.shape);
    if (Array.isArray(shape) && shape.every(isSize)) return shape.map((size) => (size === -1 ? null : size));
    throw internalError(`shape: the device ${this.deviceName} gave ${String(shape)}, which is not a list of sizes.`);
  }
}
