import type { ImmediateExecutionContext } from './context.js';
import { parseDeviceName } from './device-name.js';
import { type DType, isOpaque, tensorFlowName } from './dtype.js';
import type { HostTensor } from './host-tensor.js';
import { type HandleKind, isImmediateKind, isTracingKind } from './kinds.js';
import { RefCounted } from './ref-counted.js';
import { elementCount, type PartialShape, type Shape, type TensorSpec } from './shape.js';
import { invalidArgument, OK, type Status } from './status.js';
import { summarize } from './summary.js';

/** What is known of a value beyond its dtype, as in TensorFlow's `FullTypeDef`. */
export interface FullType {
  readonly typeId: string;
  readonly args: readonly FullType[];
}

/** Only a handle of an async context is ever pending or failed. */
export type HandleState = 'pending' | 'ready' | 'failed';

const UNSET: FullType = Object.freeze({ typeId: 'TFT_UNSET', args: Object.freeze([]) });
const LONGEST_DEBUG_SUMMARY = 100;

function formatFullType({ typeId, args }: FullType): string {
  if (typeId === UNSET.typeId) return '';
  return [`type_id: ${typeId}`, ...args.map((arg) => `args { ${formatFullType(arg)} }`)].join(' ');
}

function debugShape(shape: PartialShape): string {
  return shape === null ? '<unknown>' : `[${shape.map((size) => size ?? '?').join(',')}]`;
}

function orElse(compute: () => string, fallback: string): string {
  try {
    return compute();
  } catch {
    return fallback;
  }
}

/** A tensor in any kind of context: a value, or a place in a trace. */
export abstract class AbstractTensorHandle extends RefCounted {
  abstract readonly kind: HandleKind;
  abstract readonly dtype: DType;
  /** Partial only when traced. */
  abstract readonly shape: PartialShape;

  /** The type of what a variable holds, or of a list's elements. */
  get content(): TensorSpec | undefined {
    return undefined;
  }

  /** Unset, but for a list whose element type is known. */
  get fullType(): FullType {
    if (this.dtype !== 'variant' || this.content === undefined) return UNSET;
    const element = { typeId: tensorFlowName(this.content.dtype).replace('DT_', 'TFT_'), args: [] };
    return { typeId: 'TFT_ARRAY', args: [{ typeId: 'TFT_TENSOR', args: [element] }] };
  }

  /** Always OK, unless the handle is asynchronous and its op has failed. */
  get status(): Status {
    return OK;
  }

  debugString(): string {
    const type = formatFullType(this.fullType);
    return `TensorHandle(shape=${debugShape(this.shape)}, dtype=${tensorFlowName(this.dtype)}, type=${type})`;
  }
}

/** An output of a recorded op, or a parameter. It has no value. */
export abstract class TracingTensorHandle extends AbstractTensorHandle {
  static classof(handle: AbstractTensorHandle): handle is TracingTensorHandle {
    return isTracingKind(handle.kind);
  }

  /** The elements of a small integer tensor, as far as the trace fixes them. */
  get knownIntegers(): readonly (number | null)[] | undefined {
    return undefined;
  }
}

/** A value on a device. A custom device's handle derives from this class, yet fails its `classof`. */
export abstract class ImmediateExecutionTensorHandle extends AbstractTensorHandle {
  static classof(handle: AbstractTensorHandle): handle is ImmediateExecutionTensorHandle {
    return isImmediateKind(handle.kind);
  }

  abstract override readonly shape: Shape;
  /** The context that made it, in which ops on it run. */
  abstract readonly context: ImmediateExecutionContext;
  /** The full name of the device on which the producing op ran. */
  abstract readonly deviceName: string;

  /** Waits for the value and copies it to the host. The result is the caller's. */
  abstract resolve(): HostTensor;

  /** Never blocks. The error of a failed handle is its `status`. */
  get state(): HandleState {
    return 'ready';
  }

  /** Settles once `resolve` would not have to wait. It rejects with the error of a failed handle. */
  ready(): Promise<void> {
    return Promise.resolve();
  }

  /** Waits for the value, and lends a handle for it that is not asynchronous. It throws the error of a failed handle. */
  computed(): ImmediateExecutionTensorHandle {
    return this;
  }

  /** The object that a `resource` or `variant` tensor stands for. The handle holds a reference to it. */
  get payload(): RefCounted | undefined {
    return undefined;
  }

  /** The full name of the device that holds the bytes. */
  get backingDeviceName(): string {
    return this.deviceName;
  }

  get deviceType(): string {
    return parseDeviceName(this.deviceName).type ?? '';
  }

  get deviceId(): number {
    return parseDeviceName(this.deviceName).id ?? 0;
  }

  get numDims(): number {
    return this.shape.length;
  }

  get numElements(): number {
    return elementCount(this.shape);
  }

  /** The sizes as they are laid out on the device. */
  get onDeviceShape(): Shape {
    return this.shape;
  }

  dim(axis: number): number {
    const size = this.shape[axis];
    if (size === undefined) throw invalidArgument(`There is no axis ${axis} in shape ${debugShape(this.shape)}.`);
    return size;
  }

  /** The same handle, with one more reference. */
  copy(): this {
    return this.ref();
  }

  /** The value alone, with long axes cut to their ends. */
  summarizeValue(): string {
    return isOpaque(this.dtype) ? `<${this.dtype}>` : summarize(this.resolve());
  }

  override debugString(): string {
    const value = orElse(() => cutSummary(this.summarizeValue()), '<error computing value>');
    const shape = orElse(() => debugShape(this.shape), '<error computing shape>');
    const device = orElse(() => this.deviceName, '<error fetching device name>');
    return `TensorHandle(${value}, shape=${shape}, dtype=${tensorFlowName(this.dtype)}, device="${device}")`;
  }
}

function cutSummary(summary: string): string {
  const bytes = new TextEncoder().encode(summary);
  if (bytes.length <= LONGEST_DEBUG_SUMMARY) return summary;
  return `${new TextDecoder().decode(bytes.subarray(0, LONGEST_DEBUG_SUMMARY))} [...]`;
}
