import { createRequire } from 'node:module';
import type { MemoryUsage } from '@haft/compiler';
import { type StatusCode, StatusError } from '@haft/core';
import { checkedAddon } from '@haft/core/internal';
import { explainLoadFailure, findAddon } from './find-addon.js';

/** It equals `kInterfaceVersion` in native/binding/addon.cc. Raise both with any change to what they exchange. */
const INTERFACE_VERSION = 1;

export interface CpuInfo {
  /** The threads that large kernels use. */
  readonly threads: number;
  /** What the packed forms of weights take now, in the whole process. `memory()` leaves them out. */
  readonly keptWeightBytes: number;
  /** Highway's name for what the vector kernels use: `AVX3` is AVX-512. */
  readonly instructionSet: string;
  readonly oneDnnVersion: string;
  readonly highwayVersion: string;
}

/**
 * The native side, with one set of buffers and executables for each Node environment. It checks all that it is given,
 * and throws a `NativeError`.
 */
export interface Addon {
  /** A name's position in these is its code in a schedule. */
  readonly dtypes: readonly string[];
  readonly primitives: readonly string[];
  /** The cores that the process may use, whatever the number of threads. */
  readonly cores: number;
  /** Returns the id of a new buffer. */
  upload(bytes: Uint8Array): number;
  /** Returns the id of a new buffer, whose bytes are undefined until they are written. */
  allocate(byteLength: number): number;
  /** Only for a buffer that is not shared. */
  write(buffer: number, byteOffset: number, bytes: Uint8Array): void;
  download(buffer: number, bytes: Uint8Array): void;
  /** Returns another id for the same bytes. */
  share(buffer: number): number;
  release(buffer: number): void;
  /** Releases the buffer some time after `owner` is collected, unless it is released before. */
  releaseWith(buffer: number, owner: object): void;
  /** Returns the id of a new executable, which lasts until it is disposed or `owner` is collected. */
  compile(words: Float64Array, constants: readonly Uint8Array[], owner: object): number;
  dispose(executable: number): void;
  /**
   * `command` holds an executable's id and then those of its inputs, which are overwritten by those of its results.
   * `kernelNanos` receives the time that each kernel took.
   */
  run(command: Int32Array, kernelNanos?: Float64Array): void;
  /** Whether a run is over sooner than it could be queued. */
  isBrief(executable: number): boolean;
  /** Has `callback` called from the event loop after jobs end. Once, before the first job. */
  listen(callback: () => void): void;
  /** Whether the event loop stays alive for that callback. */
  keepAlive(isExpected: boolean): void;
  /** As `run`, but returns the id of a job at once. It fails without running if one of the jobs `after` has failed. */
  enqueue(command: Int32Array, after: Int32Array, isTimed?: boolean): number;
  hasEnded(job: number): boolean;
  /** Blocks until the job has ended, frees its id, and throws its failure. */
  finish(job: number): void;
  /** For a timed job: also fills in each kernel's time, and returns how many milliseconds ago the first began. */
  finish(job: number, kernelNanos: Float64Array): number;
  cancel(job: number): void;
  /** Cancels every job, and blocks until none is running. */
  stopJobs(): void;
  memory(): MemoryUsage;
  describe(): CpuInfo;
}

/** A failed `check` primitive has its number and witness. Any other failure has a code. */
export interface NativeError extends Error {
  readonly code?: StatusCode;
  readonly check?: number;
  readonly witness?: bigint;
}

export function toStatusError(error: unknown): StatusError {
  const { code, message } = error as NativeError;
  return new StatusError(code ?? 'INTERNAL', message);
}

/**
 * libgomp's threads spin for milliseconds after each piece of work, unless they are told otherwise when it loads.
 * This many turns bridge the gap between two kernels, and then leave the core to others.
 */
const SPIN_COUNT = '3000';

function requireAddon(path: string): Addon {
  const isTuned = process.env.GOMP_SPINCOUNT !== undefined || process.env.OMP_WAIT_POLICY !== undefined;
  if (!isTuned) process.env.GOMP_SPINCOUNT = SPIN_COUNT;
  const require = createRequire(import.meta.url);
  try {
    const addon = require(path);
    // Another copy of this package that loads the same file needs buffers and a listener of its own.
    delete require.cache[require.resolve(path)];
    return checkedAddon(addon, INTERFACE_VERSION);
  } finally {
    if (!isTuned) delete process.env.GOMP_SPINCOUNT;
  }
}

let loaded: Addon | undefined;

export function loadAddon(): Addon {
  if (loaded !== undefined) return loaded;
  const path = findAddon();
  try {
    loaded = requireAddon(path);
    return loaded;
  } catch (cause) {
    const reason = explainLoadFailure(path, cause as Error);
    const message = `The CPU device is not available on ${process.platform}-${process.arch}: ${reason}`;
    throw new StatusError('UNAVAILABLE', message, { cause });
  }
}

export function cpuInfo(): CpuInfo {
  const addon = loadAddon();
  try {
    return addon.describe();
  } catch (error) {
    throw toStatusError(error);
  }
}
