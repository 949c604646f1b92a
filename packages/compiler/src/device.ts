import type { HostTensor, Status, TensorType } from '@haft/core';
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

/** A run that a device has accepted. The device ends its runs in the order in which it got them, unless cancelled. */
export interface QueuedRun {
  /**
   * A new reference for each output. Until the run has succeeded they are only shared, released, or passed to runs that
   * are queued `after` this one.
   */
  readonly outputs: DeviceBuffer[];
  /** How the run ended, or undefined if it has not yet. Never blocks. */
  poll(): Status | undefined;
  /** Blocks until the run has ended. */
  wait(): Status;
  /** Settles when the run has ended, and keeps the process alive until then. It never rejects. */
  ended(): Promise<void>;
  /** Asks for the run to end early with CANCELLED. One that has begun to overwrite a donated input goes on. */
  cancel(): void;
}

/** One run of one kernel, for `profile`. */
export interface KernelRun {
  /** Runs that have the same name are added up. */
  readonly name: string;
  /** When it began, by `performance.now()`. */
  readonly start: number;
  readonly milliseconds: number;
  readonly flops?: number;
  /** What it read and wrote. */
  readonly bytes?: number;
}

/**
 * A run is given one while a profile is taken. The device may call it for each kernel before the run has ended. If it
 * never does, the run is timed as a whole.
 */
export type KernelReport = (kernel: KernelRun) => void;

/** A program that a device has compiled, to run any number of times. */
export interface Executable {
  /**
   * Borrows `inputs` and returns a new reference for each output.
   *
   * A donated input is overwritten only if it is the sole reference to its bytes, and only once nothing can fail, so a
   * run that throws leaves every input as it was. The caller still releases it.
   */
  run(inputs: readonly DeviceBuffer[], report?: KernelReport): DeviceBuffer[];
  /**
   * As `run`, but returns at once. The run keeps alive what it needs, so the caller may release the inputs and dispose
   * the executable. `after` has the runs that compute some of the inputs: if one fails, this one fails without running.
   * Without this method, async contexts call `run` from the event loop.
   */
  enqueue?(inputs: readonly DeviceBuffer[], after: readonly QueuedRun[], report?: KernelReport): QueuedRun;
  /** Says that `run` takes so little time, some tens of microseconds at most, that queueing would cost more. */
  readonly isBrief?: boolean;
  /** Frees the compiled form now, rather than after garbage collection. */
  dispose(): void;
}

/** The number of live tensors, and the bytes that they hold. */
export interface MemoryUsage {
  /** Live references to buffers. */
  readonly tensors: number;
  /** The bytes that they hold, shared bytes counted once. Pools, arenas and compiled constants are left out. */
  readonly bytes: number;
}

/** Hardware that runs primitives. Every failure is a `StatusError`. */
export interface Device {
  /** The version of this interface that the device was written for, 1 by default. `createContext` refuses another. */
  readonly interfaceVersion?: number;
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
  /** As `compile`, as a generator that yields often, so that compiling a large program need not stall the event loop. */
  compileInSteps?(program: Program): Generator<undefined, Executable, unknown>;
  /** Copies a value to the device. */
  upload(tensor: HostTensor): DeviceBuffer;
  /** Room for a value of fixed-size elements that arrives in pieces, so that the host need not hold a whole copy. */
  allocate?(type: TensorType): WritableBuffer;
  /** Copies a value from the device. */
  download(buffer: DeviceBuffer, type: TensorType): HostTensor;
  memory(): MemoryUsage;
}
