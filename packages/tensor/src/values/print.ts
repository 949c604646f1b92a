// A tensor as text, in whatever state it is.

import type { CustomDeviceTensorHandle } from '@haft/backend-custom-device';
import { TfrtTensorHandle } from '@haft/backend-tfrt';
import type { AbstractTensorHandle, StatusError } from '@haft/core';
import { formatType, hasValue, isOpaque } from '@haft/core/internal';
import { withHandles } from '../execution/dispatch.js';
import { toHost } from '../execution/host-transfer.js';
import { outsideTrace } from '../execution/state.js';
import { ownHandleOf, type Tensor } from '../tensor.js';
import { formatTensor } from './to-values.js';

/** A tensor's dtype and what is known of its shape. It never waits for a shape that depends on data. */
export function knownTypeOf(x: Tensor): string {
  const handle = ownHandleOf(x);
  const shape = TfrtTensorHandle.classof(handle) && handle.dtype !== 'resource' ? handle.spec.shape : x.partialShape;
  return formatType({ dtype: x.dtype, shape });
}

/** Waits for a pending handle. */
function failureOf(handle: AbstractTensorHandle): StatusError | undefined {
  if (!TfrtTensorHandle.classof(handle)) return undefined;
  handle.producer?.waitUntilEnded();
  return handle.producer?.error;
}

/** In the custom device's own words, if it has any. */
function printCustom(x: Tensor, type: string): string {
  return withHandles('toString', [x], undefined, (_, handles) => {
    const handle = handles[0] as CustomDeviceTensorHandle;
    return handle.data?.summarize ? `${type} ${handle.summarizeValue()}` : formatTensor(handle.resolve());
  });
}

/** The type, and the value or else why there is none. */
export function print(x: Tensor): string {
  const handle = ownHandleOf(x);
  const failure = x.isDisposed ? undefined : failureOf(handle);
  if (failure !== undefined) return `${x.dtype} (failed: ${failure.message.split('\n')[0]})`;
  const type = knownTypeOf(x);
  if (x.isDisposed) return `${type} (disposed)`;
  if (!hasValue(handle)) return `${type} (traced)`;
  if (isOpaque(x.dtype)) return type;
  return outsideTrace(() =>
    handle.kind === 'kCustomDevice' ? printCustom(x, type) : formatTensor(toHost(x, 'toString')),
  );
}
