// Moves values between JavaScript's memory and tensors.

import { cloneHostTensor } from '@haft/backend-graph/internal';
import { type DType, type HostTensor, StatusError } from '@haft/core';
import { failedPrecondition, formatType, hasValue } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import { type Context, checkContext, defaultContext } from './contexts.js';
import { withHandles } from './dispatch.js';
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

/** A copy of a tensor's value. */
export function toHost(tensor: Tensor, op: string): HostTensor {
  return withHandles(op, [tensor], undefined, (_, [handle]) => {
    if (hasValue(handle)) return handle.resolve();
    throw failedPrecondition(
      `${op}: this ${formatType(handle)} tensor is traced, so it has no value. jit runs your function once on ` +
        'placeholders to record its ops, and tracing sees only their dtypes and shapes. Return the tensor and read ' +
        'it outside, or branch on it with where() or cond().',
    );
  });
}
