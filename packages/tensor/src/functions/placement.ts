import { copyToContext } from '@haft/backend-custom-device/internal';
import type { AbstractTensorHandle, DType } from '@haft/core';
import { requireValue } from '@haft/core/internal';
import { type Context, checkContext } from '../execution/contexts.js';
import { withHandles } from '../execution/dispatch.js';
import { requireTensor, unary } from '../execution/operands.js';
import { state } from '../execution/state.js';
import { Tensor } from '../tensor.js';

/** Copies a handle, and tells the tapes, for which the gradient of a copy is a copy back. */
export function transfer(handle: AbstractTensorHandle, context: Context): AbstractTensorHandle {
  if (state.trace !== undefined) return handle.ref();
  const source = requireValue(handle);
  const copy = copyToContext(source, context);
  for (const { tape } of state.recordings) {
    tape.recordOperation([source], [copy], {
      compute: (_, [upstream]) => [upstream && transfer(upstream, source.context)],
      release: () => {},
    });
  }
  return copy;
}

/** The same value in another context. Gradients flow back through it. A jitted function runs on one device throughout. */
export function to<D extends DType>(x: Tensor<D>, context: Context): Tensor<D> {
  checkContext(context, 'to');
  if (state.trace !== undefined) return unary('Identity', x);
  return new Tensor(withHandles('to', [requireTensor(x, 'to')], undefined, (_, [handle]) => transfer(handle, context)));
}
