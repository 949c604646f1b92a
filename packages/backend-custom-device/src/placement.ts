import {
  type AbstractContext,
  type AbstractFunction,
  type AbstractTensorHandle,
  type ImmediateExecutionTensorHandle as Handle,
  type HostTensor,
  ImmediateExecutionContext,
  type ImmediateExecutionOperation,
  type StatusError,
} from '@haft/core';
import { executeOp, failedPrecondition, internalError } from '@haft/core/internal';
import { checkedHandles, guarded, warnIfFails } from './guard.js';
import { CustomDeviceTensorHandle } from './handle.js';
import { PlacedOperation } from './placed-operation.js';
import type { CustomDevice, CustomTensor } from './protocol.js';

/**
 * A custom device within its context, `host`. Pass it wherever a context is taken: its ops are those of `host`, with
 * this device asked for. Like its handles, it derives from the immediate class yet fails that class's `classof`.
 */
export class DevicePlacement<Data extends CustomTensor = CustomTensor>
  extends ImmediateExecutionContext
  implements Disposable
{
  static override classof(context: AbstractContext): context is DevicePlacement {
    return context.kind === 'kOpHandler';
  }

  readonly kind = 'kOpHandler';
  /** @internal The contexts whose queues the device's ops end up in. */
  executors: readonly ImmediateExecutionContext[];
  #isReleased = false;
  readonly #cleanUps: (() => void)[] = [];
  /** What the innermost running callback has wrapped. */
  #wrapped: CustomDeviceTensorHandle<Data>[] | undefined;

  /** @internal To make one, call `registerCustomDevice`. */
  constructor(
    readonly host: ImmediateExecutionContext,
    readonly deviceName: string,
    readonly device: CustomDevice<Data>,
  ) {
    super();
    this.customDevices = host.customDevices;
    this.executors = [host];
  }

  /**
   * Makes a handle on this device, which takes over `data`. If the callback that made it throws before anyone has taken
   * a further reference, it is released.
   */
  wrap(data: Data): CustomDeviceTensorHandle<Data> {
    const handle = CustomDeviceTensorHandle.create(this, data);
    this.#wrapped?.push(handle);
    return handle;
  }

  /** Whether `handle` is on this device, and so holds its kind of data. */
  holds(handle: AbstractTensorHandle): handle is CustomDeviceTensorHandle<Data> {
    return CustomDeviceTensorHandle.classof(handle) && handle.context === (this as DevicePlacement);
  }

  createOperation(): ImmediateExecutionOperation {
    return new PlacedOperation(this);
  }

  createConstant(value: HostTensor): Handle {
    return this.#place(this.host.createConstant(value));
  }

  createHandle(value: HostTensor): Handle {
    return this.#place(this.host.createHandle(value));
  }

  /** A handle that is already here shares its data. */
  copyHandle(handle: Handle): Handle {
    return this.holds(handle) ? handle.alias() : this.copyIn(handle);
  }

  registerFunction(fn: AbstractFunction): void {
    this.host.registerFunction(fn);
  }

  removeFunction(name: string): void {
    this.host.removeFunction(name);
  }

  findFunction(name: string): AbstractFunction | undefined {
    return this.host.findFunction(name);
  }

  override async ready(): Promise<void> {
    await Promise.all(this.executors.map((executor) => executor.ready()));
  }

  override async wait(): Promise<void> {
    await Promise.allSettled(this.executors.map((executor) => executor.wait()));
    this.waitSync();
  }

  /** The cause of a failure outranks a cancellation. */
  override waitSync(): void {
    const errors = this.executors.flatMap((executor) => {
      try {
        executor.waitSync();
        return [];
      } catch (error) {
        return [error as StatusError];
      }
    });
    if (errors.length > 0) throw errors.find((error) => error.code !== 'CANCELLED') ?? errors[0];
  }

  override clearError(): void {
    for (const executor of this.executors) executor.clearError();
  }

  /** Deletes the device and frees its name. Its handles can then only be released. Releasing again does nothing. */
  release(): void {
    if (this.#isReleased) return;
    for (const cleanUp of this.#cleanUps.splice(0)) warnIfFails(this.deviceName, 'a clean-up', cleanUp);
    this.#isReleased = true;
    warnIfFails(this.deviceName, 'delete', () => this.device.delete?.());
  }

  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal Frees what a variable or a table holds now, whoever else refers to it. */
  destroyResource(resource: AbstractTensorHandle): void {
    if (this.#isReleased) return;
    warnIfFails(this.deviceName, 'DestroyResourceOp', () => executeOp(this, 'DestroyResourceOp', [resource]));
  }

  /** @internal */
  beforeRelease(cleanUp: () => void): void {
    this.#cleanUps.push(cleanUp);
  }

  /** @internal Always asks the device. */
  copyIn(handle: Handle): Handle {
    return this.callForHandles('copyToDevice', () => [this.device.copyToDevice(handle, this)])[0];
  }

  /** @internal Gives a new handle in `target`, which is physical. */
  copyOut(handle: CustomDeviceTensorHandle<Data>, target: ImmediateExecutionContext): Handle {
    const ask = (): Handle[] => [this.device.copyFromDevice(handle, target.deviceName, this)];
    const [copy] = this.callForHandles('copyFromDevice', ask);
    if (copy.context === target && copy.refCount === 1) return copy;
    try {
      if (!CustomDeviceTensorHandle.classof(copy)) return target.copyHandle(copy);
      if (copy.deviceName !== this.deviceName) return copy.context.copyOut(copy, target);
      throw internalError(`copyFromDevice: the device ${this.deviceName} returned a handle that is still on it.`);
    } finally {
      copy.unref();
    }
  }

  /** @internal Runs one of the device's callbacks. */
  call<T>(activity: string, callback: () => T): T {
    if (this.#isReleased) throw failedPrecondition(`${activity}: the device ${this.deviceName} has been released.`);
    const outer = this.#wrapped;
    const wrapped: CustomDeviceTensorHandle<Data>[] = [];
    this.#wrapped = wrapped;
    try {
      return guarded(this.deviceName, activity, callback);
    } catch (error) {
      for (const handle of wrapped) {
        if (handle.refCount === 1 && !handle.wasShared) handle.unref();
      }
      throw error;
    } finally {
      this.#wrapped = outer;
    }
  }

  /** @internal */
  callForHandles(activity: string, callback: () => unknown): Handle[] {
    return this.call(activity, () => checkedHandles(this.deviceName, activity, callback()));
  }

  /** Takes over `made`. */
  #place(made: Handle): Handle {
    try {
      if (this.device.placeConstant === undefined) return this.copyIn(made);
      return this.callForHandles('placeConstant', () => [this.device.placeConstant?.(made, this)])[0];
    } finally {
      made.unref();
    }
  }
}
