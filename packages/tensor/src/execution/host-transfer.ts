// Moves values between JavaScript's memory and tensors.

import { cloneHostTensor } from '@haft/backend-graph/internal';
import {
  type AbstractTensorHandle,
  type DType,
  type HostTensor,
  type ImmediateExecutionTensorHandle,
  StatusError,
} from '@haft/core';
import { failedPrecondition, firstUserOf, formatType, hasValue } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import { type Context, checkContext, defaultContext } from './contexts.js';
import { liveHandle, withHandles } from './dispatch.js';
import { state } from './state.js';

/** Copies `value` into a context, or into the open trace as a constant. */
export function fromHost<D extends DType>(value: HostTensor, op: string, context: Context | undefined): Tensor<D> {
  if (context !== undefined) checkContext(context, op);
  const { trace } = state;
  if (trace !== undefined) {
    trace.suggestContext(context);
    return new Tensor(trace.graph.createConstant(cloneHostTensor(value)));
  }
  try {
    return new Tensor((context ?? defaultContext()).createHandle(value));
  } catch (error) {
    throw error instanceof StatusError ? new StatusError(error.code, `${op}: ${error.message}`) : error;
  }
}

function untraced(handle: AbstractTensorHandle, op: string): ImmediateExecutionTensorHandle {
  if (hasValue(handle)) return handle;
  throw failedPrecondition(
    `${op}: this ${formatType(handle)} tensor is traced, so it has no value. jit runs your function once on ` +
      'placeholders to record its ops, and tracing sees only their dtypes and shapes. Return the tensor and read ' +
      'it outside, or branch on it with where() or cond().',
  );
}

/** A copy of a tensor's value. It blocks until that has been computed. */
export function toHost(tensor: Tensor, op: string): HostTensor {
  return withHandles(op, [tensor], undefined, (_, [handle]) => untraced(handle, op).resolve());
}

/** The handle of a tensor's value at this moment, for the caller. A variable is read after the work queued on it. */
export function snapshotOf(tensor: Tensor, op: string): ImmediateExecutionTensorHandle {
  const own = liveHandle(tensor, op);
  const isResource = own.dtype === 'resource' && hasValue(own);
  const queued = isResource ? firstUserOf(own.payload)?.context : undefined;
  return withHandles(op, [tensor], queued, (_, [handle]) => untraced(handle, op).ref());
}

/** Calls `read` once the tensor has been computed. The tensor may be disposed meanwhile. */
export async function whenComputed<T>(
  tensor: Tensor,
  op: string,
  read: (handle: ImmediateExecutionTensorHandle) => T,
): Promise<T> {
  const handle = snapshotOf(tensor, op);
  try {
    if (handle.state !== 'ready') await handle.ready();
    return read(handle);
  } finally {
    handle.unref();
  }
}
