import { checkInterfaceVersion, invalidArgument } from '@haft/core/internal';
import type { Device } from './device.js';

/** Raise it when a `Device` that was written for the last version would no longer work. */
const INTERFACE_VERSION = 1;
const REQUIRED_METHODS = ['supports', 'compile', 'upload', 'download', 'memory'] as const;

/** Throws unless Haft can drive the device and each of its fallbacks. `op` starts the message. */
export function checkDeviceInterface(first: Device, op: string): void {
  const seen = new Set<Device>();
  for (let device: Device | undefined = first; device && !seen.has(device); device = device.fallback) {
    seen.add(device);
    const name = `${op}: the ${device.type} device`;
    checkInterfaceVersion(name, device.interfaceVersion ?? 1, INTERFACE_VERSION);
    const missing = REQUIRED_METHODS.filter((method) => typeof device?.[method] !== 'function');
    if (missing.length > 0) throw invalidArgument(`${name} lacks ${missing.join(' and ')}.`);
  }
}
