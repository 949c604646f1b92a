import type { ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext } from '@haft/core';
import { invalidArgument, parseDeviceName } from '@haft/core/internal';
import { CustomDeviceTensorHandle } from './handle.js';
import { DevicePlacement } from './placement.js';
import { findCustomDevice } from './registry.js';

/** As `target.copyHandle`, but a value that leaves a custom device does not pass through the host's memory. */
export function copyToContext(handle: Handle, target: ImmediateExecutionContext): Handle {
  const isLeaving = CustomDeviceTensorHandle.classof(handle) && target.kind !== 'kOpHandler';
  return isLeaving ? handle.context.copyOut(handle, target) : target.copyHandle(handle);
}

/** Copies to the device of `context` that has this name. It is looked up, not parsed: only a physical one's may be short. */
export function copyToNamedDevice(handle: Handle, context: ImmediateExecutionContext, deviceName: string): Handle {
  const custom = findCustomDevice(context, deviceName);
  if (custom !== undefined) return custom.copyIn(handle);
  const host = DevicePlacement.classof(context) ? context.host : context;
  const { type, id } = parseDeviceName(host.deviceName);
  const names = ['', `${type}:${id}`, `/device:${type}:${id}`, host.deviceName];
  if (names.includes(deviceName)) return copyToContext(handle, host);
  throw invalidArgument(`There is no device named '${deviceName}'. This context's own is ${host.deviceName}.`);
}
