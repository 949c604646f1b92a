import type { Device } from '@haft/compiler';
import { referenceDevice } from '@haft/compiler/internal';
import { StatusError } from '@haft/core';

const CPU_PACKAGE = '@haft/backend-cpu';

/** Every device that a context has been made on. */
export const devicesInUse = new Set<Device>([referenceDevice]);

/** Loads the optional peer without a static import, so that this package bundles and runs without it. */
export function loadCpuDevice(): Device {
  const require = globalThis.process?.getBuiltinModule?.('node:module').createRequire(import.meta.url);
  if (require === undefined) throw new StatusError('UNAVAILABLE', 'The cpu device needs Node 20.19 or later.');
  try {
    return (require(CPU_PACKAGE) as { cpuDevice(): Device }).cpuDevice();
  } catch (error) {
    if (error instanceof StatusError) throw error;
    const reason = error instanceof Error ? error.message.split('\n')[0] : String(error);
    const message = `The cpu device did not load (${reason}). Install it with: npm install ${CPU_PACKAGE}`;
    throw new StatusError('UNAVAILABLE', message, { cause: error });
  }
}

let fastest: Device | undefined;

/** The cpu device if it loads. Otherwise the reference device, with one warning. */
export function defaultDevice(): Device {
  try {
    fastest ??= loadCpuDevice();
  } catch (error) {
    console.warn(`haft: using the slow reference device. ${(error as Error).message}`);
    fastest = referenceDevice;
  }
  return fastest;
}
