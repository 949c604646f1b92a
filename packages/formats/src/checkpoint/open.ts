import type { TensorType } from '@haft/core';
import { defaultContext, Tensor } from '@haft/tensor';
import { contextOf, type ReadOptions, toPath } from '../io/read.js';
import { locate } from './locate.js';
import { type CheckpointObject, readObjectGraph } from './object-graph.js';
import { CheckpointReader } from './reader.js';

/** A TensorFlow checkpoint. It holds no file open, so there is nothing to close. */
export interface Checkpoint {
  /** The prefix, file or pattern that was found. */
  readonly path: string;
  readonly version: 1 | 2;
  /** The dtype and shape of each tensor, sorted by key. One that was saved in slices is listed once, whole. */
  readonly entries: ReadonlyMap<string, TensorType>;
  /** Reads one tensor, and checks it against its checksum. */
  read(key: string): Promise<Tensor>;
  /** The root of the Python objects that were saved, or undefined if the checkpoint holds only names. */
  objectGraph(): Promise<CheckpointObject | undefined>;
}

/**
 * Lists a V1 or V2 checkpoint without reading its tensors. `path` is its prefix, any of its files, a folder with a
 * `checkpoint` file, or a SavedModel's folder.
 */
export async function openCheckpoint(path: string | URL, options?: ReadOptions): Promise<Checkpoint> {
  const context = contextOf(options, 'openCheckpoint');
  const reader = await CheckpointReader.at(await locate(toPath(path, 'openCheckpoint')));
  return {
    path: reader.path,
    version: reader.version,
    entries: reader.entries,
    read: async (key) => new Tensor(await reader.readHandle(key, context ?? defaultContext())),
    objectGraph: () => readObjectGraph(reader),
  };
}
