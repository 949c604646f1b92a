import type { HostTensor, TensorType } from '@haft/core';
import type { Node, Program } from './program.js';

/**
 * One reference to immutable bytes on a device. It has one owner, who releases it once. A reference that is dropped
 * unreleased is reclaimed after garbage collection.
 */
export interface DeviceBuffer {
  /** Another reference to the same bytes, with its own owner. */
  share(): DeviceBuffer;
  release(): void;
}

/** A buffer that is still being filled. Every byte is written before it is shared or used, and none after. */
export interface WritableBuffer extends DeviceBuffer {
  write(byteOffset: number, bytes: Uint8Array): void;
}

export interface Executable {
  /**
   * Borrows `inputs` and returns a new reference for each output.
   *
   * A donated input is overwritten only if it is the sole reference to its bytes, and only once nothing can fail, so a
   * run that throws leaves every input as it was. The caller still releases it.
   */
  run(inputs: readonly DeviceBuffer[]): DeviceBuffer[];
  /** Frees the compiled form now, rather than after garbage collection. */
  dispose(): void;
}

export interface MemoryUsage {
  /** Live references to buffers. */
  readonly tensors: number;
  /** The bytes that they hold, shared bytes counted once. Pools, arenas and compiled constants are left out. */
  readonly bytes: number;
}

/** Hardware that runs primitives. Every failure is a `StatusError`. */
export interface Device {
  /** The type in the device's name, such as `CPU`. */
  readonly type: string;
  /** The number in the device's name, 0 by default. */
  readonly id?: number;
  /**
   * The next device down, which is offered what this one declines before the reference device is. If the property is
   * there but undefined, `createContext` sets it to the cpu device.
   */
  fallback?: Device | undefined;
  /** Whether `compile` accepts this node. What a device declines runs on its `fallback` or the reference device. */
  supports(node: Node): boolean;
  compile(program: Program): Executable;
  /** Copies a value to the device. */
  upload(tensor: HostTensor): DeviceBuffer;
  /** Room for a value of fixed-size elements that arrives in pieces, so that the host need not hold a whole copy. */
  allocate?(type: TensorType): WritableBuffer;
  /** Copies a value from the device. */
  download(buffer: DeviceBuffer, type: TensorType): HostTensor;
  memory(): MemoryUsage;
}
