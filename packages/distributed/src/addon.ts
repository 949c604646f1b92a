import { createRequire } from 'node:module';
import { type DType, StatusError } from '@haft/core';
import { checkedAddon } from '@haft/core/internal';
import type { ReduceOp, Transport } from './transport.js';

/** It equals `kInterfaceVersion` in native/addon.cc. Raise both with any change to what they exchange. */
const INTERFACE_VERSION = 1;

export interface Addon extends Transport {
  /** Opens the library, and resolves once every rank has. Once in a process. */
  start(library: string): Promise<void>;
  /** Blocks until every rank has called it. With arguments, it first takes part in one more `allReduce`. */
  finalize(...last: [] | [bytes: Uint8Array, dtype: DType, op: ReduceOp]): void;
  /** Stops all use of MPI at once, so that the process can exit without the others. */
  halt(): void;
}

export function loadAddon(): Addon {
  try {
    return checkedAddon(createRequire(import.meta.url)('./native/haft_mpi.node'), INTERFACE_VERSION);
  } catch (cause) {
    throw new StatusError(
      'UNAVAILABLE',
      `init: the MPI addon did not load on ${process.platform}-${process.arch}: ${(cause as Error).message}\n` +
        "It is built on Linux, with a C++ compiler and CMake: run `npm run build` in Haft's checkout.",
      { cause },
    );
  }
}
