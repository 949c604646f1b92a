import { escapedTensorError, listAttrs } from '@haft/backend-graph/internal';
import {
  AbstractFunction,
  type AbstractTensorHandle,
  type ImmediateExecutionContext,
  ImmediateExecutionOperation,
  ImmediateExecutionTensorHandle,
  isa,
  StatusError,
  TracingTensorHandle,
} from '@haft/core';
import { formatDeviceName, invalidArgument, parseDeviceName, satisfiesRequest } from '@haft/core/internal';
import { blameOp, findOp, type OpDef, StatefulPartitionedCall } from '@haft/ops/internal';
import type { EagerContext } from './eager-context.js';

/** A context whose ops run on one `Device`. */
export type DeviceContext = ImmediateExecutionContext & Pick<EagerContext, 'device'>;

type Handle = ImmediateExecutionTensorHandle;

/** What eager and async operations share: finding the op or function, and checking where it is to run. */
export abstract class DeviceOperation<Context extends DeviceContext> extends ImmediateExecutionOperation {
  /** Absent for a registered function. */
  #def: OpDef | undefined;
  #isPlaced = false;

  constructor(protected readonly context: Context) {
    super();
  }

  /** The device asked for, and after `execute` the one chosen. */
  override get deviceName(): string {
    return this.#isPlaced ? this.context.deviceName : super.deviceName;
  }

  override reset(name: string, deviceName?: string): void {
    const def = findOp(name);
    if (def === undefined) this.#registeredFunction(name);
    this.#def = def;
    this.#isPlaced = false;
    super.reset(name, deviceName);
  }

  override setDeviceName(deviceName: string): void {
    super.setDeviceName(formatDeviceName(parseDeviceName(deviceName)));
    this.#isPlaced = false;
  }

  override addInputList(inputs: readonly AbstractTensorHandle[]): void {
    this.setAttrs(listAttrs(this, inputs));
    super.addInputList(inputs);
  }

  execute(): Handle[] {
    const custom = this.executeIfCustom(this.context);
    if (custom !== undefined) return custom;
    const inputs = this.#placedInputs();
    const def = this.#def;
    const f = def === undefined ? this.#registeredFunction(this.name) : def === StatefulPartitionedCall && this.attrs.f;
    const outputs = f instanceof AbstractFunction ? this.runFunction(f, inputs) : this.runOp(def as OpDef, inputs);
    this.#isPlaced = true;
    this.dropInputs();
    return outputs;
  }

  /** @internal The inputs are on the context's device. */
  protected abstract runOp(def: OpDef, inputs: readonly Handle[]): Handle[];
  /** @internal */
  protected abstract runFunction(fn: AbstractFunction, args: readonly Handle[]): Handle[];

  #registeredFunction(name: string): AbstractFunction {
    const fn = this.context.findFunction(name);
    if (fn === undefined) throw new StatusError('NOT_FOUND', `There is no op or registered function named '${name}'.`);
    return fn;
  }

  /** An op runs on its context's device, and nothing is moved there silently. */
  #placedInputs(): readonly Handle[] {
    const { device, deviceName } = this.context;
    const { inputs } = this;
    const request = super.deviceName;
    if (request !== '' && !satisfiesRequest(parseDeviceName(deviceName), parseDeviceName(request))) {
      throw invalidArgument(
        `${this.name}: the device ${request} was asked for, but this context has only ${deviceName}.`,
      );
    }
    for (let i = 0; i < inputs.length; i++) {
      const input = inputs[i];
      const isHere =
        ImmediateExecutionTensorHandle.classof(input) && (input.context as DeviceContext).device === device;
      if (!isHere) throw this.#misplaced(input, i);
    }
    return inputs as readonly Handle[];
  }

  #misplaced(input: AbstractTensorHandle, index: number): unknown {
    const where = isa(input, ImmediateExecutionTensorHandle) ? `on ${input.deviceName}` : `of kind ${input.kind}`;
    const error = isa(input, TracingTensorHandle)
      ? escapedTensorError(input)
      : invalidArgument(
          `input ${index} is ${where}, but the op runs on ${this.context.deviceName}. Move it with x.to(context).`,
        );
    return blameOp(error, { def: this.#def ?? StatefulPartitionedCall }, this.inputs);
  }
}
