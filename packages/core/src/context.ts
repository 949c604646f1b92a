import { type Attrs, NO_ATTRS } from './attrs.js';
import { MADE_BY } from './copies.js';
import type { CustomDeviceRouter } from './custom-device-router.js';
import type { AbstractFunction, ValueSpec } from './function.js';
import { allocateHost, bytesOf, type HostTensor, type NumericData } from './host-tensor.js';
import { type ContextKind, isImmediateKind, isTracingKind } from './kinds.js';
import type { AbstractOperation, ImmediateExecutionOperation, TracingOperation } from './operation.js';
import type { TensorType } from './shape.js';
import type { AbstractTensorHandle, ImmediateExecutionTensorHandle, TracingTensorHandle } from './tensor-handle.js';

/** Where ops go: to a device, into a trace, or through a tape. */
export abstract class AbstractContext {
  abstract readonly kind: ContextKind;

  abstract createOperation(): AbstractOperation;

  /** @internal */
  get [MADE_BY](): unknown {
    return AbstractContext;
  }

  /** @internal Does what an operation would, without making one, or else declines. It only borrows the inputs. */
  executeDirectly?(
    name: string,
    inputs: readonly AbstractTensorHandle[],
    attrs: Attrs,
  ): AbstractTensorHandle[] | undefined;

  /** A handle for a fixed value, to feed to ops. The context keeps `value`, which must not change afterwards. */
  abstract createConstant(value: HostTensor): AbstractTensorHandle;

  /** Makes the function's name an op type. Registering the same body again is counted. */
  abstract registerFunction(fn: AbstractFunction): void;

  /** Undoes one registration. */
  abstract removeFunction(name: string): void;

  /** Lends the function that is registered under `name`. */
  abstract findFunction(name: string): AbstractFunction | undefined;

  /** Ends the context's life. Handles that it made stay valid. */
  abstract release(): void;
}

/** Records ops into a function. */
export abstract class TracingContext extends AbstractContext {
  static classof(context: AbstractContext): context is TracingContext {
    return isTracingKind(context.kind);
  }

  /** The outside handles that ops have used. The function takes them, in this order, after its declared parameters. */
  abstract readonly captures: readonly AbstractTensorHandle[];

  abstract override createOperation(): TracingOperation;

  abstract addParameter(spec: ValueSpec): TracingTensorHandle;

  /** The handle that stands for `handle` in this trace, capturing it if it comes from outside. It is only lent. */
  abstract capture(handle: AbstractTensorHandle): TracingTensorHandle;

  /** Ends the trace. The context holds its captures until it is released. */
  abstract finalize(outputs: readonly AbstractTensorHandle[]): AbstractFunction;
}

/** A value on its way to a device. It ends with one call of either `finish` or `abandon`. */
export interface Upload {
  /** Copies little-endian elements. A bool must be 0 or 1. */
  write(byteOffset: number, bytes: Uint8Array): void;
  /** Every byte must have been written. */
  finish(): ImmediateExecutionTensorHandle;
  abandon(): void;
}

/** Runs ops on a device. */
export abstract class ImmediateExecutionContext extends AbstractContext {
  static classof(context: AbstractContext): context is ImmediateExecutionContext {
    return isImmediateKind(context.kind);
  }

  /** The full name of the context's device. */
  abstract readonly deviceName: string;
  /** @internal Set when the first custom device is registered. The context's `release` releases it. */
  customDevices: CustomDeviceRouter | undefined;

  abstract override createOperation(): ImmediateExecutionOperation;

  abstract override createConstant(value: HostTensor): ImmediateExecutionTensorHandle;

  /** Copies a value to the device. */
  abstract createHandle(value: HostTensor): ImmediateExecutionTensorHandle;

  /** As `createHandle`, for fixed-size elements that arrive in pieces. An override can spare the copy on the host. */
  startUpload(type: TensorType): Upload {
    const value = allocateHost(type);
    return {
      write: (byteOffset, bytes) => bytesOf(value.data as NumericData).set(bytes, byteOffset),
      finish: () => this.createHandle(value),
      abandon: () => {},
    };
  }

  /** A new handle in this context with the value of `handle`, which may be on any device. */
  abstract copyHandle(handle: ImmediateExecutionTensorHandle): ImmediateExecutionTensorHandle;

  /** Resolves when the next op can be dispatched without blocking. Only an async context's queue is ever full. */
  ready(): Promise<void> {
    return Promise.resolve();
  }

  /** Settles when all ops dispatched so far have ended. It rejects with the first failure since `clearError`. */
  wait(): Promise<void> {
    return Promise.resolve();
  }

  /** As `wait`, but blocks. */
  waitSync(): void {}

  /** Forgets the failure that `wait` reports. Handles that have failed stay so. */
  clearError(): void {}
}

/** Builds and executes one op. Borrows the inputs; the outputs are the caller's. */
export function executeOp(
  context: AbstractContext,
  name: string,
  inputs: readonly AbstractTensorHandle[],
  attrs: Attrs = NO_ATTRS,
): AbstractTensorHandle[] {
  const outputs = context.executeDirectly?.(name, inputs, attrs);
  if (outputs !== undefined) return outputs;
  const operation = context.createOperation();
  try {
    operation.reset(name);
    operation.addInputs(inputs);
    operation.setAttrs(attrs);
    return operation.execute();
  } finally {
    operation.release();
  }
}
