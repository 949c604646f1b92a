// Decides where an op that involves a custom device runs, and runs it there.

import { resolveOp } from '@haft/backend-graph/internal';
import {
  type AbstractOperation,
  type ImmediateExecutionTensorHandle as Handle,
  type ImmediateExecutionContext,
  StatusError,
  type TensorSpec,
} from '@haft/core';
import { internalError, invalidArgument, unrefAll, VariableResource } from '@haft/core/internal';
import { type BoundOp, bind } from '@haft/ops/internal';
import { BuiltOperation } from './built-operation.js';
import { CustomDeviceTensorHandle } from './handle.js';
import type { DevicePlacement } from './placement.js';
import type { CustomOperation } from './protocol.js';
import type { Registry } from './registry.js';

/** The one custom device that has inputs of the op, if any does. */
function deviceOfInputs({ name, inputs }: CustomOperation): DevicePlacement | undefined {
  const custom = inputs.filter((input) => CustomDeviceTensorHandle.classof(input));
  const stray = custom.find((input) => input.context !== custom[0].context);
  if (stray === undefined) return custom[0]?.context;
  throw invalidArgument(
    `${name}: its inputs are on two custom devices, ${custom[0].deviceName} and ${stray.deviceName}. ` +
      'Move them to one with x.to(context).',
  );
}

/** The first rule that applies wins. Undefined is the context's physical device. */
function chooseDevice(
  op: CustomOperation,
  request: string,
  implied: DevicePlacement | undefined,
): DevicePlacement | undefined {
  const resident = deviceOfInputs(op);
  const requested = (op.context.customDevices as Registry | undefined)?.find(request);
  if (resident?.device.shallPin !== undefined) {
    return resident.call('shallPin', () => resident.device.shallPin?.(op)) ? resident : requested;
  }
  const resource = op.inputs.find((input) => input.dtype === 'resource');
  if (resource !== undefined && CustomDeviceTensorHandle.classof(resource)) return resident;
  if (request !== '') return requested;
  return implied ?? (resource === undefined ? resident : undefined);
}

function runOnPhysical({ name, inputs, attrs, context }: CustomOperation, request: string): Handle[] {
  const operation = context.createOperation();
  try {
    operation.reset(name, request);
    operation.setAttrs(attrs);
    for (const input of inputs) {
      const moved = CustomDeviceTensorHandle.classof(input) ? input.context.copyOut(input, context) : input.ref();
      operation.addInput(moved);
      moved.unref();
    }
    return operation.execute();
  } finally {
    operation.release();
  }
}

/** Undefined for an op that does not fit its schema, which a device is free to accept. */
function bound({ name, inputs, attrs, context }: CustomOperation): BoundOp | undefined {
  try {
    const resolved = resolveOp(context, name, attrs);
    return resolved && bind(resolved.def, inputs, resolved.attrs, (fn) => context.findFunction(fn));
  } catch (error) {
    if (error instanceof StatusError) return undefined;
    throw error;
  }
}

/** The Tensor API and gradients take an op's outputs on trust. */
function checkOutputs(op: CustomOperation, outputs: readonly Handle[], deviceName: string): void {
  const actual = outputs.map((output) => output.dtype).join(', ');
  const expected = bound(op)?.outputDTypes.join(', ') ?? actual;
  if (actual === expected) return;
  unrefAll(outputs);
  throw internalError(`${op.name}: its outputs are (${expected}), but the device ${deviceName} gave (${actual}).`);
}

function declareVariable(op: CustomOperation, resource: Handle | undefined): void {
  if (resource === undefined || !CustomDeviceTensorHandle.classof(resource) || resource.payload !== undefined) return;
  const attrs = bound(op)?.attrs as (TensorSpec & { debug_name: string; shared_name: string }) | undefined;
  if (attrs === undefined) return;
  const { debug_name, shared_name, dtype, shape } = attrs;
  resource.declare(new VariableResource(debug_name || shared_name || 'variable', { dtype, shape }));
}

/** Tapes know tensors by identity, so an op never returns a handle that someone else holds. Takes over `handle`. */
function withOwnIdentity(handle: Handle): Handle {
  if (handle.refCount === 1) return handle;
  try {
    return handle.context.copyHandle(handle);
  } finally {
    handle.unref();
  }
}

/**
 * Borrows the op's inputs; the outputs are the caller's. `implied` is the placement through which the op was built:
 * it counts as the request, except against a device that declines the op.
 */
export function route(
  operation: AbstractOperation,
  request: string,
  context: ImmediateExecutionContext,
  implied?: DevicePlacement,
): Handle[] {
  const op = new BuiltOperation(operation, request || (implied?.deviceName ?? ''), context);
  const placement = chooseDevice(op, request, implied);
  if (placement === undefined) return runOnPhysical(op, request);
  const outputs = placement.callForHandles(op.name, () => placement.device.execute(op, placement));
  if (op.name === 'VarHandleOp') declareVariable(op, outputs[0]);
  if (implied === undefined) return outputs;
  checkOutputs(op, outputs, placement.deviceName);
  return outputs.map(withOwnIdentity);
}
