import { EagerContext } from '@haft/backend-eager';
import type { Device } from '@haft/compiler';
import { referenceDevice } from '@haft/compiler/internal';
import { ImmediateExecutionContext } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { describe } from '../values/from-values.js';
import { defaultDevice, devicesInUse, loadCpuDevice } from './devices.js';

/** Where tensors live and ops run. */
export type Context = ImmediateExecutionContext;

export interface ContextOptions {
  /** In eager mode, an op has finished when it returns. */
  readonly mode?: 'eager';
  /** The default is `'cpu'` if its addon loads, and else the slow `'reference'` device, with a warning. */
  readonly device?: 'cpu' | 'reference' | Device;
}

function resolveDevice(device: ContextOptions['device']): Device {
  if (device === undefined) return defaultDevice();
  if (device === 'cpu') return loadCpuDevice();
  if (device === 'reference') return referenceDevice;
  if (typeof device?.compile === 'function') return device;
  throw invalidArgument(`createContext: device must be 'cpu', 'reference' or a Device, not ${describe(device)}.`);
}

/** Makes a context. Tensors of contexts on the same device can be mixed freely. */
export function createContext({ mode = 'eager', device }: ContextOptions = {}): Context {
  if (mode !== 'eager') throw invalidArgument(`createContext: mode must be 'eager', not ${describe(mode)}.`);
  const chosen = resolveDevice(device);
  if ('fallback' in chosen) chosen.fallback ??= defaultDevice();
  devicesInUse.add(chosen);
  return new EagerContext(chosen);
}

let current: Context | undefined;

/** The context of tensors that are made without one. It is created at first use. */
export function defaultContext(): Context {
  current ??= createContext();
  return current;
}

export function checkContext(context: unknown, op: string): asserts context is Context {
  if (context instanceof ImmediateExecutionContext) return;
  throw invalidArgument(`${op}: expected a context from createContext, not ${describe(context)}.`);
}

export function setDefaultContext(context: Context): void {
  checkContext(context, 'setDefaultContext');
  current = context;
}
