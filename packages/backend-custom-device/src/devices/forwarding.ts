// The common part of devices that watch ops and leave the work to another.

import type { ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext } from '@haft/core';
import type { DevicePlacement } from '../placement.js';
import type { CustomDevice, CustomOperation, CustomTensor } from '../protocol.js';
import { copyToContext } from '../transfer.js';

export interface Forwarded extends CustomTensor {
  readonly underlying: Handle;
}

export type ForwardingPlacement = DevicePlacement<Forwarded>;

/** Takes over `underlying`. */
export function wrapForwarded(placement: ForwardingPlacement, underlying: Handle): Handle {
  return placement.wrap({
    underlying,
    dtype: underlying.dtype,
    // A queued op's shape may have to be waited for.
    get shape() {
      return underlying.shape;
    },
    release: () => underlying.unref(),
  });
}

/** Only lent. */
export function unwrapInputs({ inputs }: CustomOperation, placement: ForwardingPlacement): Handle[] {
  return inputs.map((input) => (placement.holds(input) ? input.data.underlying : input));
}

/** The copies of a device whose values live in `inner`. */
export function forwardedCopies(inner: ImmediateExecutionContext): Omit<CustomDevice<Forwarded>, 'execute'> {
  return {
    copyToDevice: (handle, placement) => wrapForwarded(placement, copyToContext(handle, inner)),
    copyFromDevice: (handle) => handle.data.underlying.ref(),
    placeConstant: (handle, placement) => wrapForwarded(placement, constantIn(inner, handle)),
  };
}

/** A value that was made from JavaScript's, as if `context` had made it. */
export function constantIn(context: ImmediateExecutionContext, handle: Handle): Handle {
  if (handle.context === context) return handle.ref();
  return context.kind === 'kOpHandler' ? context.createHandle(handle.resolve()) : context.copyHandle(handle);
}
