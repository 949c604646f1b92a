import {
  cloneHostTensor,
  FunctionRunner,
  KeyedType,
  RecordedFunction,
  type Runtime,
  type RuntimeHandle,
  runBlocking,
} from '@haft/backend-graph/internal';
import type { Device } from '@haft/compiler';
import { homeDevice } from '@haft/compiler/internal';
import {
  type AbstractContext,
  type AbstractFunction,
  type Attrs,
  cast,
  type HostTensor,
  ImmediateExecutionContext,
  type ImmediateExecutionTensorHandle,
  isa,
  type TensorType,
  type Upload,
} from '@haft/core';
import { checkHostTensor, localDeviceName } from '@haft/core/internal';
import { checkArguments, isTrackable, type OpDef, type Steps } from '@haft/ops/internal';
import { EagerTensorHandle } from './eager-handle.js';
import { EagerOperation } from './eager-operation.js';
import { FunctionRegistry } from './function-registry.js';
import { OpCache, withOwnIdentities } from './op-cache.js';

/** Runs each op on its device before `execute` returns. */
export class EagerContext extends ImmediateExecutionContext {
  static override classof(context: AbstractContext): context is EagerContext {
    return context.kind === 'kEager';
  }

  readonly kind = 'kEager';
  readonly deviceName: string;
  readonly #runtime: Runtime;
  readonly #ops: OpCache;
  readonly #functions = new FunctionRegistry();
  readonly #runners = new WeakMap<AbstractFunction, FunctionRunner>();

  constructor(readonly device: Device) {
    super();
    this.deviceName = localDeviceName(device.type, device.id);
    this.#runtime = {
      device,
      context: this,
      adopt: (type, buffer, value) => new EagerTensorHandle(this, type, buffer, value),
      wrap: (dtype, payload, content, shape = []) =>
        new EagerTensorHandle(this, new KeyedType(dtype, shape), undefined, undefined, { payload, content }),
      call: (fn, args) => this.#call(fn, args),
    };
    this.#ops = new OpCache(this.#runtime);
  }

  createOperation(): EagerOperation {
    return new EagerOperation(this);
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
    if (isa(handle, EagerTensorHandle) && handle.context.device === this.device) return handle.alias(this);
    return this.createHandle(handle.resolve());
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
    this.#ops.clear();
  }

  /** @internal */
  runOp(def: OpDef, attrs: Attrs, inputs: readonly EagerTensorHandle[]): EagerTensorHandle[] {
    return this.#ops.run(def, attrs, inputs);
  }

  /** @internal */
  runFunction(fn: AbstractFunction, args: readonly EagerTensorHandle[]): EagerTensorHandle[] {
    checkArguments(fn, args);
    return withOwnIdentities(runBlocking(this.#call(fn, args)) as EagerTensorHandle[]);
  }

  #call(fn: AbstractFunction, args: readonly ImmediateExecutionTensorHandle[]): Steps<RuntimeHandle[]> {
    let runner = this.#runners.get(fn);
    if (runner === undefined) {
      runner = new FunctionRunner(this.#runtime, cast(fn, RecordedFunction));
      this.#runners.set(fn, runner);
    }
    return runner.run(args as readonly RuntimeHandle[]);
  }
}
