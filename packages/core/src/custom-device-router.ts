// How an immediate context hands ops to custom devices, of which it knows nothing else.

import type { ImmediateExecutionContext } from './context.js';
import type { AbstractOperation } from './operation.js';
import type { AbstractTensorHandle, ImmediateExecutionTensorHandle } from './tensor-handle.js';

/** The custom devices of one context. */
export interface CustomDeviceRouter {
  has(deviceName: string): boolean;
  /** Places an op of `context` and runs it. Borrows its inputs; the outputs are the caller's. */
  execute(
    operation: AbstractOperation,
    request: string,
    context: ImmediateExecutionContext,
  ): ImmediateExecutionTensorHandle[];
  /** Deletes the devices. */
  release(): void;
}

/** Undefined for an op that involves no custom device. */
export function routerFor(
  context: ImmediateExecutionContext,
  request: string,
  inputs: readonly AbstractTensorHandle[],
): CustomDeviceRouter | undefined {
  for (let i = 0; i < inputs.length; i++) {
    if (inputs[i].kind === 'kCustomDevice') return (inputs[i] as ImmediateExecutionTensorHandle).context.customDevices;
  }
  return request !== '' && context.customDevices?.has(request) ? context.customDevices : undefined;
}
