import { listAttrs, resolveOp } from '@haft/backend-graph/internal';
import {
  type AbstractTensorHandle,
  ImmediateExecutionOperation,
  type ImmediateExecutionTensorHandle,
  StatusError,
} from '@haft/core';
import { formatDeviceName, NO_ATTRS, parseDeviceName } from '@haft/core/internal';
import type { DevicePlacement } from './placement.js';
import { route } from './route.js';

/** An op of a placement's host, which goes to that placement unless a rule or a request sends it elsewhere. */
export class PlacedOperation extends ImmediateExecutionOperation {
  readonly kind = 'kOpHandler';
  readonly #placement: DevicePlacement;

  constructor(placement: DevicePlacement) {
    super();
    this.#placement = placement;
  }

  override reset(name: string, deviceName?: string): void {
    if (resolveOp(this.#placement, name, NO_ATTRS) === undefined) {
      throw new StatusError('NOT_FOUND', `There is no op or registered function named '${name}'.`);
    }
    super.reset(name, deviceName);
  }

  override setDeviceName(deviceName: string): void {
    super.setDeviceName(formatDeviceName(parseDeviceName(deviceName)));
  }

  override addInputList(inputs: readonly AbstractTensorHandle[]): void {
    this.setAttrs(listAttrs(this, inputs));
    super.addInputList(inputs);
  }

  execute(): ImmediateExecutionTensorHandle[] {
    const outputs = route(this, this.deviceName, this.#placement.host, this.#placement);
    this.dropInputs();
    return outputs;
  }
}
