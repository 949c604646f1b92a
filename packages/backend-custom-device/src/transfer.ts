import type { ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext } from '@haft/core';
import { CustomDeviceTensorHandle } from './handle.js';

/** As `target.copyHandle`, but a value that leaves a custom device does not pass through the host's memory. */
export function copyToContext(handle: Handle, target: ImmediateExecutionContext): Handle {
  const isLeaving = CustomDeviceTensorHandle.classof(handle) && target.kind !== 'kOpHandler';
  return isLeaving ? handle.context.copyOut(handle, target) : target.copyHandle(handle);
}
