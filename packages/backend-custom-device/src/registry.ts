import {
  type AbstractOperation,
  ImmediateExecutionContext,
  type ImmediateExecutionTensorHandle,
  StatusError,
} from '@haft/core';
import {
  type CustomDeviceRouter,
  checkInterfaceVersion,
  formatDeviceName,
  invalidArgument,
  localDeviceName,
  parseDeviceName,
} from '@haft/core/internal';
import { warnIfFails } from './guard.js';
import { DevicePlacement } from './placement.js';
import type { CustomDevice, CustomTensor } from './protocol.js';
import { route } from './route.js';

/** Raise it when a `CustomDevice` that was written for the last version would no longer work. */
const INTERFACE_VERSION = 1;
const REQUIRED_METHODS = ['copyToDevice', 'copyFromDevice', 'execute'] as const;

/** The custom devices of one context, by full name. */
export class Registry implements CustomDeviceRouter {
  /** That of the physical context, which gets one if it has none. */
  static of(context: ImmediateExecutionContext): Registry {
    context.customDevices ??= new Registry(context);
    return context.customDevices as Registry;
  }

  readonly #placements = new Map<string, DevicePlacement>();

  private constructor(readonly host: ImmediateExecutionContext) {}

  add(placement: DevicePlacement): void {
    const { deviceName } = placement;
    if (deviceName === this.host.deviceName || this.has(deviceName)) {
      throw new StatusError('ALREADY_EXISTS', `registerCustomDevice: there is already a device named ${deviceName}.`);
    }
    this.#placements.set(deviceName, placement);
    placement.beforeRelease(() => this.#placements.delete(deviceName));
  }

  find(deviceName: string): DevicePlacement | undefined {
    return this.#placements.get(deviceName);
  }

  has(deviceName: string): boolean {
    return this.#placements.has(deviceName);
  }

  execute(
    operation: AbstractOperation,
    request: string,
    context: ImmediateExecutionContext,
  ): ImmediateExecutionTensorHandle[] {
    return route(operation, request, context);
  }

  /** The latest goes first, since it may be built on an earlier one. */
  release(): void {
    for (const placement of [...this.#placements.values()].reverse()) placement.release();
  }
}

function fullName(deviceName: string): string {
  const fields = typeof deviceName === 'string' && deviceName.startsWith('/') ? parseDeviceName(deviceName) : {};
  const { job, replica, task, type, id } = fields;
  if (![job, replica, task, type, id].includes(undefined)) return formatDeviceName(fields);
  const given = typeof deviceName === 'string' ? `'${deviceName}'` : `a value of type ${typeof deviceName}`;
  throw invalidArgument(
    `registerCustomDevice: ${given} is not a full device name, such as ` +
      `'${localDeviceName(type ?? 'CUSTOM', id)}'.`,
  );
}

/** Adds a device to a context, which deletes it when it is released. If this throws, the device has been deleted. */
export function registerCustomDevice<Data extends CustomTensor>(
  context: ImmediateExecutionContext,
  deviceName: string,
  device: CustomDevice<Data>,
): DevicePlacement<Data> {
  try {
    if (!(context instanceof ImmediateExecutionContext)) {
      throw invalidArgument('registerCustomDevice: the first argument must be a context from createContext.');
    }
    checkInterfaceVersion('registerCustomDevice: the device', device?.interfaceVersion ?? 1, INTERFACE_VERSION);
    const missing = REQUIRED_METHODS.filter((method) => typeof device?.[method] !== 'function');
    if (missing.length > 0) throw invalidArgument(`registerCustomDevice: the device lacks ${missing.join(' and ')}.`);
    const registry = Registry.of(context);
    const placement = new DevicePlacement(registry.host, fullName(deviceName), device);
    registry.add(placement);
    return placement;
  } catch (error) {
    warnIfFails(typeof deviceName === 'string' ? deviceName : 'A custom device', 'delete', () => device?.delete?.());
    throw error;
  }
}

/** The custom device with exactly this full name. */
export function findCustomDevice(context: ImmediateExecutionContext, deviceName: string): DevicePlacement | undefined {
  return (context.customDevices as Registry | undefined)?.find(deviceName);
}

/** The first full name of this type that no device of the context has. */
export function unusedDeviceName(context: ImmediateExecutionContext, type: string): string {
  let id = 0;
  while (findCustomDevice(context, localDeviceName(type, id)) !== undefined) id++;
  return localDeviceName(type, id);
}
