// What a custom device implements. Callbacks are synchronous. They borrow the handles that they are given, and each
// handle that they return carries a reference for the caller.

import type { Attrs, Dims, DType, ImmediateExecutionContext, ImmediateExecutionTensorHandle } from '@haft/core';
import type { CustomDeviceTensorHandle } from './handle.js';
import type { DevicePlacement } from './placement.js';

/** A device's own form of a tensor, which `placement.wrap` turns into a handle. */
export interface CustomTensor {
  readonly dtype: DType;
  /** Read when it is first needed, so it may be a getter. A size of null or -1 is not known. */
  readonly shape: Dims;
  /** The handle that this stands for, if there is one. It tells what a table or list holds, and when it is ready. */
  readonly underlying?: ImmediateExecutionTensorHandle;
  /** Called exactly once: when the handle's last reference goes, or failing that, after garbage collection. */
  release(): void;
  /** The value as text. Without this, printing copies the value off the device. */
  summarize?(): string;
}

/** An op as it was built. */
export interface CustomOperation {
  /** The op type, such as `MatMul`, or the name of a registered function. */
  readonly name: string;
  /** Flat. Those that are on other devices have not been copied. */
  readonly inputs: readonly ImmediateExecutionTensorHandle[];
  /** Only those that were set. */
  readonly attrs: Attrs;
  /** The device asked for, or `''`. */
  readonly deviceName: string;
  /** The context in which the op was built. */
  readonly context: ImmediateExecutionContext;
  /** Runs the same op on other inputs, by default in `context`, with no device asked for. The outputs are the caller's. */
  run(
    inputs: readonly ImmediateExecutionTensorHandle[],
    context?: ImmediateExecutionContext,
  ): ImmediateExecutionTensorHandle[];
}

/**
 * A device that takes whole ops. A `StatusError` that a callback throws reaches the caller as it is, and any other
 * exception as UNKNOWN.
 */
export interface CustomDevice<Data extends CustomTensor = CustomTensor> {
  /** The version of this interface that the device was written for, 1 by default. Registration refuses another. */
  readonly interfaceVersion?: number;
  /** Brings a value from any other device. */
  copyToDevice(
    handle: ImmediateExecutionTensorHandle,
    placement: DevicePlacement<Data>,
  ): ImmediateExecutionTensorHandle;
  /** Gives the value on the physical device with the full name `target`. Haft moves it on if it is elsewhere. */
  copyFromDevice(
    handle: CustomDeviceTensorHandle<Data>,
    target: string,
    placement: DevicePlacement<Data>,
  ): ImmediateExecutionTensorHandle;
  /** Runs an op. A call of a function is one op. */
  execute(operation: CustomOperation, placement: DevicePlacement<Data>): ImmediateExecutionTensorHandle[];
  /** Asked of each op with an input here. True places the op here, and false leaves it to the device asked for. */
  shallPin?(operation: CustomOperation): boolean;
  /** Makes one handle of several, of which at least one is here. */
  pack?(
    handles: readonly ImmediateExecutionTensorHandle[],
    placement: DevicePlacement<Data>,
  ): ImmediateExecutionTensorHandle;
  /** In place of `copyToDevice`, for a value that is made here from JavaScript's, such as the 2 of `x.mul(2)`. */
  placeConstant?(
    handle: ImmediateExecutionTensorHandle,
    placement: DevicePlacement<Data>,
  ): ImmediateExecutionTensorHandle;
  /** Called once: with the release of the context or of the placement, or at once if registration fails. */
  delete?(): void;
}
