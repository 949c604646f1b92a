import { EagerContext } from '@haft/backend-eager';
import { type QueueLimits, TfrtContext } from '@haft/backend-tfrt';
import type { Device } from '@haft/compiler';
import { checkDeviceInterface, referenceDevice } from '@haft/compiler/internal';
import { ImmediateExecutionContext } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { checkCount, requireOptions } from '../support/checks.js';
import { describe } from '../values/from-values.js';
import { defaultDevice, devicesInUse, loadCpuDevice } from './devices.js';
import { followAsyncScopes } from './scope.js';
import { requireSignal } from './signals.js';

/** Where tensors live and ops run. */
export type Context = ImmediateExecutionContext;

/** The options of `createContext`. */
export interface ContextOptions {
  /** In `'eager'` mode, the default, an op has finished when it returns. In `'async'` mode it has only been queued. */
  readonly mode?: 'eager' | 'async';
  /** The default is `'cpu'` if its addon loads, and else the slow `'reference'` device, with a warning. */
  readonly device?: 'cpu' | 'reference' | Device;
  /** In async mode: how far dispatching may run ahead of computing. */
  readonly queue?: QueueLimits;
  /** In async mode: cancels all that is queued when it aborts, and all that is dispatched after that. */
  readonly signal?: AbortSignal;
}

function resolveDevice(device: ContextOptions['device']): Device {
  if (device === undefined) return defaultDevice();
  if (device === 'cpu') return loadCpuDevice();
  if (device === 'reference') return referenceDevice;
  if (typeof device?.compile === 'function' || device?.interfaceVersion !== undefined) return device;
  throw invalidArgument(`createContext: device must be 'cpu', 'reference' or a Device, not ${describe(device)}.`);
}

function checkQueueOptions({ mode, queue, signal }: ContextOptions): void {
  if (mode !== 'async' && (queue !== undefined || signal !== undefined)) {
    throw invalidArgument("createContext: queue and signal need mode: 'async'.");
  }
  if (signal !== undefined) requireSignal(signal, 'createContext');
  if (queue === undefined) return;
  if (typeof queue !== 'object' || queue === null) {
    throw invalidArgument(`createContext: queue must be like { maxLength, maxBytes }, not ${describe(queue)}.`);
  }
  for (const [name, limit] of Object.entries(queue)) {
    if (name !== 'maxLength' && name !== 'maxBytes') {
      throw invalidArgument(`createContext: queue takes maxLength and maxBytes, not ${name}.`);
    }
    if (limit !== undefined) checkCount(`createContext: queue.${name}`, limit);
  }
}

/** Makes a context. Tensors of contexts on the same device can be mixed freely. */
export function createContext(options: ContextOptions = {}): Context {
  requireOptions(options, 'createContext');
  const { mode = 'eager', device, queue, signal } = options;
  if (mode !== 'eager' && mode !== 'async') {
    throw invalidArgument(`createContext: mode must be 'eager' or 'async', not ${describe(mode)}.`);
  }
  checkQueueOptions(options);
  const chosen = resolveDevice(device);
  checkDeviceInterface(chosen, 'createContext');
  if ('fallback' in chosen) chosen.fallback ??= defaultDevice();
  devicesInUse.add(chosen);
  const eager = new EagerContext(chosen);
  if (mode === 'eager') return eager;
  followAsyncScopes();
  return new TfrtContext(eager, { queue, signal });
}

/** The context that runs the same ops at once. */
export function eagerContextOf(context: Context): Context {
  return TfrtContext.classof(context) ? context.eager : context;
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

/** Chooses where tensors go that are made without a `context`. */
export function setDefaultContext(context: Context): void {
  checkContext(context, 'setDefaultContext');
  current = context;
}
