import { cloneHostTensor, KeyedType } from '@haft/backend-graph/internal';
import type { Device } from '@haft/compiler';
import { homeDevice } from '@haft/compiler/internal';
import {
  type AbstractContext,
  type AbstractFunction,
  type AbstractTensorHandle,
  type Attrs,
  type HostTensor,
  ImmediateExecutionContext,
  type ImmediateExecutionTensorHandle,
  isa,
  type TensorType,
  type Upload,
} from '@haft/core';
import { checkHostTensor, localDeviceName } from '@haft/core/internal';
import { findOp, isTrackable, StatefulPartitionedCall } from '@haft/ops/internal';
import { EagerTensorHandle } from './eager-handle.js';
import { EagerOperation } from './eager-operation.js';
import { Engine } from './engine.js';
import { FunctionRegistry } from './function-registry.js';

/** Runs each op on its device before `execute` returns. */
export class EagerContext extends ImmediateExecutionContext {
  static override classof(context: AbstractContext): context is EagerContext {
    return context.kind === 'kEager';
  }

  readonly kind = 'kEager';
  readonly deviceName: string;
  /** @internal */
  readonly engine: Engine;
  readonly #functions = new FunctionRegistry();

  constructor(readonly device: Device) {
    super();
    this.deviceName = localDeviceName(device.type, device.id);
    this.engine = new Engine({
      device,
      context: this,
      adopt: (type, buffer, value) => new EagerTensorHandle(this, type, buffer, value),
      wrap: (dtype, payload, content, shape = []) =>
        new EagerTensorHandle(this, new KeyedType(dtype, shape), undefined, undefined, { payload, content }),
    });
  }

  createOperation(): EagerOperation {
    return new EagerOperation(this);
  }

  /** @internal Takes an op on this context's own values, which has nothing to place or to wait for. */
  override executeDirectly(
    name: string,
    inputs: readonly AbstractTensorHandle[],
    attrs: Attrs,
  ): EagerTensorHandle[] | undefined {
    for (let i = 0; i < inputs.length; i++) {
      const input = inputs[i];
      const isOwn = EagerTensorHandle.classof(input) && input.context === this;
      if (!isOwn || input.dtype === 'resource' || input.refCount === 0) return undefined;
    }
    const def = findOp(name);
    if (def === undefined || def === StatefulPartitionedCall) return undefined;
    return this.engine.ops.run(def, attrs, inputs as readonly EagerTensorHandle[]);
  }

  /** It reaches the device only if an op needs it there, which axes and shapes never do. */
  createConstant(value: HostTensor): EagerTensorHandle {
    return new EagerTensorHandle(this, new KeyedType(value.dtype, value.shape), undefined, value);
  }

  createHandle(value: HostTensor): EagerTensorHandle {
    checkHostTensor(value);
    const buffer = homeDevice(this.device, value.dtype).upload(value);
    const kept = isTrackable(value) ? cloneHostTensor(value) : undefined;
    return new EagerTensorHandle(this, new KeyedType(value.dtype, value.shape), buffer, kept);
  }

  override startUpload(type: TensorType): Upload {
    // What may be a size or an axis also keeps its value on the host.
    const buffer = isTrackable(type) ? undefined : homeDevice(this.device, type.dtype).allocate?.(type);
    if (buffer === undefined) return super.startUpload(type);
    return {
      write: (byteOffset, bytes) => buffer.write(byteOffset, bytes),
      finish: () => new EagerTensorHandle(this, new KeyedType(type.dtype, type.shape), buffer),
      abandon: () => buffer.release(),
    };
  }

  /** On the same device, the bytes are shared. */
  copyHandle(handle: ImmediateExecutionTensorHandle): EagerTensorHandle {
    const source = handle.computed();
    if (isa(source, EagerTensorHandle) && source.context.device === this.device) return source.alias(this);
    return this.createHandle(source.resolve());
  }

  registerFunction(fn: AbstractFunction): void {
    this.#functions.add(fn);
  }

  removeFunction(name: string): void {
    this.#functions.remove(name);
  }

  findFunction(name: string): AbstractFunction | undefined {
    return this.#functions.find(name);
  }

  release(): void {
    this.customDevices?.release();
    this.#functions.clear();
    this.engine.ops.clear();
  }
}
