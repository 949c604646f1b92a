import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { type Shape, StatusError } from '@haft/core';
import { checkedAddon } from '@haft/core/internal';

/** It equals `kInterfaceVersion` in native/channel/protocol.h. Raise both with any change to what they exchange. */
export const INTERFACE_VERSION = 1;

/** The host's end of the channel that native/channel/protocol.h describes. */
export interface NativeChannel {
  /** The descriptor that becomes readable when a request comes after `next` has given -1. */
  readonly socket: number;
  /** A lane that holds a request, or -1. If it is patient, it waits a moment for one. */
  next(isPatient: boolean): number;
  answer(lane: number): void;
  /** A lane's memory, grown to at least this size, or undefined if it cannot be. */
  map(lane: number, byteLength: number): ArrayBuffer | undefined;
}

export interface NativeType {
  readonly dataType: number;
  readonly shape: Shape;
}

export interface NativeAttr {
  readonly name: string;
  /** A TF_AttrType. */
  readonly kind: number;
  readonly isList: boolean;
  readonly values: readonly (number | bigint | string)[];
}

/** A device plug-in. Its tensors are numbers, and its failures are errors with a `statusCode`, which is a TF_Code. */
export interface NativePlugin {
  readonly type: string;
  copyIn(type: NativeType, bytes: Uint8Array): number;
  copyOut(tensor: number, bytes: Uint8Array): void;
  release(tensor: number): void;
  supports(op: string): boolean;
  /** Undefined if the plug-in declines. */
  execute(
    op: string,
    attrs: readonly NativeAttr[],
    inputs: readonly number[],
    inputTypes: readonly NativeType[],
    outputTypes: readonly NativeType[],
  ): number[] | undefined;
  summarize?(tensor: number): string;
  destroy(): void;
}

interface Addon {
  openChannel(): NativeChannel;
  openPlugin(path: string): NativePlugin;
}

export function loadAddon(): Addon {
  const path = fileURLToPath(new URL('./native/haft_c_api.node', import.meta.url));
  try {
    return checkedAddon(createRequire(import.meta.url)(path), INTERFACE_VERSION);
  } catch (cause) {
    const advice = "It is built on Linux, with a C++ compiler and CMake: run `npm run build` in Haft's checkout.";
    throw new StatusError('UNAVAILABLE', `${path} did not load: ${(cause as Error).message}\n${advice}`, { cause });
  }
}
