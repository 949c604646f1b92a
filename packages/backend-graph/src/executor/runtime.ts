import type { Device, DeviceBuffer } from '@haft/compiler';
import type { HostTensor, ImmediateExecutionTensorHandle } from '@haft/core';
import type { BoundOp, Host } from '@haft/ops/internal';
import type { KeyedType } from './keys.js';

/** A value as the executor needs it. */
export interface RuntimeHandle extends ImmediateExecutionTensorHandle {
  /** @internal */
  readonly type: KeyedType;
  /** @internal Only lent. A `resource` or `variant` has none. */
  readonly buffer: DeviceBuffer;
  /** @internal As `resolve`, but the result may be shared, and must not be changed. */
  hostValue(): HostTensor;
  /** @internal A handle with an identity of its own, for the same value. */
  alias(): RuntimeHandle;
}

/** What the executor needs of the immediate context in which it runs. */
export interface Runtime extends Host {
  readonly device: Device;
  /** A handle that takes over `buffer`. `value` is its content, where that is known. */
  adopt(type: KeyedType, buffer: DeviceBuffer, value?: HostTensor): RuntimeHandle;
}

/** One op of a function whose calls have been inlined. Values are numbered, and each number is a slot in a frame. */
export interface Step {
  readonly op: BoundOp;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}
