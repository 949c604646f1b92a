// The addon checks all that it is given and every status of NVIDIA's libraries, and throws errors that have a `code`.

import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { type DType, type StatusCode, StatusError } from '@haft/core';
import { checkedAddon } from '@haft/core/internal';
import type { ConvolutionProblem, PreparedConvolution, Product } from '../plan/types.js';

/** It equals `kInterfaceVersion` in native/binding/addon.cc. Raise both with any change to what they exchange. */
const INTERFACE_VERSION = 1;

/** A `type` below is a position in this list. */
export const FLOAT_TYPES: readonly DType[] = ['float32', 'float64', 'float16', 'bfloat16'];

export interface Gpu {
  readonly name: string;
  /** 90 for compute capability 9.0. */
  readonly architecture: number;
  readonly memoryBytes: number;
}

export interface NativeCompiler {
  readonly version: string;
  readonly architectures: readonly number[];
  compile(sources: readonly string[], options: readonly string[]): Uint8Array[];
  compileInBackground(sources: readonly string[], options: readonly string[]): Promise<Uint8Array[]>;
}

interface Precision {
  readonly type: number;
  readonly tf32: boolean;
}

export type NativePointer = readonly [base: number, byteOffset: number, byteLength: number];

export type NativeCommand = { readonly pointers: readonly NativePointer[] } & (
  | { kind: 'launch'; id: number; blocks: number; blockSize: number; sizes: readonly number[] }
  | { kind: 'copy' }
  | (Omit<Product, 'pointers'> & Precision)
  | { kind: 'convolution'; id: number }
);

/** Work on one GPU, in the order in which it is asked for. Addresses there fit a double. */
export interface NativeStream {
  synchronize(): void;
  /** Marks the end of the work so far. Marks count up from 1. */
  addMark(): number;
  lastMarkReached(): number;
  waitForMark(mark: number): void;
  whenMarkReached(mark: number): Promise<void>;
  /** Gives 0 if the GPU has no room. */
  allocate(byteLength: number): number;
  /** Waits for the stream first. */
  free(addresses: readonly number[]): void;
  upload(address: number, bytes: Uint8Array): void;
  /** Waits for the stream, unless the bytes are known to be `settled`. */
  download(address: number, bytes: Uint8Array, settled: boolean): void;
  openBlas(path: string): void;
  openDnn(path: string): void;
  loadKernel(image: Uint8Array, name: string): number;
  prepareConvolution(problem: ConvolutionProblem & Precision): PreparedConvolution | undefined;
  /** The commands point into bases of these lengths, whose addresses each run gives. */
  addSequence(baseLengths: readonly number[], commands: readonly NativeCommand[]): number;
  removeSequence(sequence: number): void;
  run(sequence: number, bases: Float64Array): void;
}

/** Weak references that, unlike a `WeakRef`, can be cleared before the event loop turns. */
export interface WeakSlots {
  set(slot: number, target: object | undefined): void;
  collected(): number[];
}

export interface Addon {
  /** Loads a library that another will ask for by name. */
  preload(path: string): void;
  /** `version` is 13000 for CUDA 13.0. */
  describeDriver(path: string): { readonly version: number; readonly gpus: readonly Gpu[] };
  readonly Compiler: new (path: string) => NativeCompiler;
  readonly Stream: new (driverPath: string, ordinal: number) => NativeStream;
  readonly WeakSlots: new () => WeakSlots;
}

export function toStatusError(error: unknown): StatusError {
  if (error instanceof StatusError) return error;
  const { code, message } = error as Error & { code?: StatusCode };
  return new StatusError(code ?? 'INTERNAL', message, { cause: error });
}

/** Gives what `work` gives, and throws only a `StatusError`. */
export function guarded<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw toStatusError(error);
  }
}

export function unavailable(reason: string, cause?: unknown): StatusError {
  return new StatusError('UNAVAILABLE', `The CUDA device is not available: ${reason}`, { cause });
}

export function loadAddon(): Addon {
  const path = fileURLToPath(new URL('../native/haft_cuda.node', import.meta.url));
  try {
    return checkedAddon(createRequire(import.meta.url)(path), INTERFACE_VERSION);
  } catch (cause) {
    throw unavailable(
      `${path} did not load on ${process.platform}-${process.arch}: ${(cause as Error).message.split('\n')[0]}\n` +
        "It is built on Linux, with a C++ compiler and CMake: run `npm run build` in Haft's checkout.",
      cause,
    );
  }
}
