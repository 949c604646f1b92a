// The boundary around a plug-in's code.

import { type ImmediateExecutionTensorHandle, StatusError } from '@haft/core';
import { hasValue, internalError, unrefAll } from '@haft/core/internal';

/** Turns any exception of a callback into a status. */
export function guarded<T>(deviceName: string, activity: string, callback: () => T): T {
  try {
    return callback();
  } catch (cause) {
    if (cause instanceof StatusError) throw cause;
    throw new StatusError('UNKNOWN', `${activity}: the device ${deviceName} threw ${describeThrown(cause)}`, { cause });
  }
}

/** For a callback that frees. Its failure has no caller to go to, and must not stop other things from being freed. */
export function warnIfFails(deviceName: string, activity: string, callback: () => void): void {
  try {
    callback();
  } catch (cause) {
    console.warn(`haft: ${activity} of the device ${deviceName} threw ${describeThrown(cause)}`);
  }
}

function describeThrown(cause: unknown): string {
  const isPrintable = cause instanceof Error || typeof cause !== 'object';
  return isPrintable ? String(cause) : 'an object that is not an Error';
}

function isLiveHandle(value: unknown): value is ImmediateExecutionTensorHandle {
  const handle = value as ImmediateExecutionTensorHandle;
  return hasValue(handle) && handle.refCount > 0;
}

/** What a callback returned, if it is a list of handles. Otherwise those in it are released. */
export function checkedHandles(
  deviceName: string,
  activity: string,
  result: unknown,
): ImmediateExecutionTensorHandle[] {
  if (Array.isArray(result) && Array.from(result).every(isLiveHandle)) return result;
  unrefAll(new Set([result].flat().filter(isLiveHandle)));
  const fault = Array.isArray(result) ? 'something that is not a live handle' : 'no list of handles';
  throw internalError(
    `${activity}: the device ${deviceName} returned ${fault}. Callbacks are synchronous, and return handles ` +
      'that each carry a reference: make one with placement.wrap(data), or pass one on with handle.ref().',
  );
}
