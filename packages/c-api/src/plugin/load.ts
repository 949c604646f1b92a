import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { CustomDevice } from '@haft/backend-custom-device';
import { StatusError } from '@haft/core';
import { toPath } from '@haft/formats/internal';
import { loadAddon } from '../addon.js';
import { callPlugin, PluginDevice } from './device.js';

/** A custom device whose work a shared object does. Pass it to `registerCustomDevice`, once. */
export interface DevicePlugin extends CustomDevice {
  /** The device type that the plug-in gives itself, such as `NPU`. */
  readonly type: string;
  /** A full name of that type, under which to register it. */
  readonly deviceName: string;
}

/** Loads a shared object that implements haft/device_plugin.h. Its code runs in this process, so it must be trusted. */
export function loadDevicePlugin(file: string | URL): DevicePlugin {
  const path = resolve(toPath(file, 'loadDevicePlugin'));
  if (!existsSync(path)) throw new StatusError('NOT_FOUND', `loadDevicePlugin: there is no file ${path}.`);
  const addon = loadAddon();
  return new PluginDevice(callPlugin(`loadDevicePlugin: ${path}`, () => addon.openPlugin(path)));
}
