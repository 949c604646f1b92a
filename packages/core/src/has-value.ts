import { cast } from './kinds.js';
import { type AbstractTensorHandle, ImmediateExecutionTensorHandle } from './tensor-handle.js';

/** Whether a handle is a value on a device. Unlike `isa`, this counts custom devices. */
export function hasValue(handle: AbstractTensorHandle): handle is ImmediateExecutionTensorHandle {
  return handle instanceof ImmediateExecutionTensorHandle;
}

/** As `hasValue`, but throws INVALID_ARGUMENT for a traced handle. */
export function requireValue(handle: AbstractTensorHandle): ImmediateExecutionTensorHandle {
  return hasValue(handle) ? handle : cast(handle, ImmediateExecutionTensorHandle);
}
