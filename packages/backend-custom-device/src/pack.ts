import type { ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext } from '@haft/core';
import { formatType, invalidArgument, localDeviceName, sameShape, unimplemented, unrefAll } from '@haft/core/internal';
import { CustomDeviceTensorHandle } from './handle.js';
import { DevicePlacement } from './placement.js';
import type { CustomDevice } from './protocol.js';
import { Registry } from './registry.js';

function refuse(): never {
  throw invalidArgument('A packed handle stands for several values, so it cannot be read, copied or computed with.');
}

/** Where packed physical handles are. No context knows it by name. */
const COMPOSITE: CustomDevice = { copyToDevice: refuse, copyFromDevice: refuse, execute: refuse };

function packPhysical(context: ImmediateExecutionContext, handles: readonly Handle[]): Handle {
  const [first] = handles;
  const { dtype, shape } = first;
  const stray = handles.find((handle) => handle.dtype !== dtype || !sameShape(handle.shape, shape));
  if (stray !== undefined) {
    throw invalidArgument(`pack: the handles must have one type, not ${formatType(first)} and ${formatType(stray)}.`);
  }
  const placement = new DevicePlacement(Registry.of(context).host, localDeviceName('COMPOSITE'), COMPOSITE);
  const components = handles.map((handle) => handle.ref());
  return placement.wrap({ dtype, shape, release: () => unrefAll(components) });
}

/**
 * One handle for several, which it borrows. If any is on a custom device, that device packs them. Otherwise the
 * result is on a device of type COMPOSITE, and cannot be resolved.
 */
export function packHandles(context: ImmediateExecutionContext, handles: readonly Handle[]): Handle {
  if (handles.length === 0) throw invalidArgument('pack: there are no handles to pack.');
  const placement = handles.find((handle) => CustomDeviceTensorHandle.classof(handle))?.context;
  if (placement === undefined) return packPhysical(context, handles);
  if (placement.device.pack === undefined) {
    throw unimplemented(`pack: the device ${placement.deviceName} does not pack handles.`);
  }
  return placement.callForHandles('pack', () => [placement.device.pack?.(handles, placement)])[0];
}
