import type { Shape } from '@haft/core';
import { bytesOf, dtypeSize } from '@haft/core/internal';
import { type DType, defaultContext, type Tensor } from '@haft/tensor';
import { requireOptions } from '@haft/tensor/internal';
import { allComputed, type Named, type Snapshot, withSnapshot } from '../io/named-tensors.js';
import { contextOf, type ReadOptions, toPath } from '../io/read.js';
import { writeAtomically } from '../io/write.js';
import { encodeHeader, type Metadata } from './header.js';
import { SafetensorsReader } from './reader.js';

/** What the header of a safetensors file says. */
export interface SafetensorsInfo {
  readonly entries: ReadonlyMap<string, { readonly dtype: DType; readonly shape: Shape }>;
  readonly metadata: Metadata;
}

/** The options of `writeSafetensors`. */
export interface WriteSafetensorsOptions {
  /** Text to keep with the tensors, which `inspectSafetensors` gives back. */
  readonly metadata?: Metadata;
}

/** The types and the metadata in a safetensors file. Only its header is read. */
export async function inspectSafetensors(path: string | URL): Promise<SafetensorsInfo> {
  return SafetensorsReader.open(toPath(path, 'inspectSafetensors'), async ({ header }) => ({
    entries: new Map(Array.from(header.entries, ([name, { dtype, shape }]) => [name, { dtype, shape }])),
    metadata: header.metadata,
  }));
}

/** Reads every tensor of a safetensors file, by name. */
export async function readSafetensors(path: string | URL, options?: ReadOptions): Promise<Record<string, Tensor>> {
  const context = contextOf(options, 'readSafetensors') ?? defaultContext();
  return SafetensorsReader.open(toPath(path, 'readSafetensors'), async (reader) => {
    const tensors = new Map<string, Tensor>();
    try {
      for (const [name, entry] of reader.header.entries) tensors.set(name, await reader.read(entry, context));
      return Object.fromEntries(tensors);
    } catch (error) {
      for (const tensor of tensors.values()) tensor.dispose();
      throw error;
    }
  });
}

async function* contents(header: Uint8Array, tensors: Snapshot): AsyncGenerator<Uint8Array> {
  yield header;
  for (const handle of tensors.values()) {
    const { data } = handle.resolve();
    if (!Array.isArray(data)) yield bytesOf(data);
  }
}

/** As `writeSafetensors`, with `op` as the function that messages name. */
export async function writeTensors(
  op: string,
  path: string | URL,
  tensors: Named<Tensor>,
  metadata?: Metadata,
): Promise<void> {
  const target = toPath(path, op);
  await withSnapshot(tensors, op, async (snapshot) => {
    await allComputed(snapshot);
    // With wider elements first, every tensor is aligned for readers that map the file.
    const ordered = new Map([...snapshot].sort(([, a], [, b]) => dtypeSize(b.dtype) - dtypeSize(a.dtype)));
    return writeAtomically(target, contents(encodeHeader(ordered, metadata, op), ordered));
  });
}

/** Writes tensors or variables by name, with the values that they have at the call. A crash leaves the earlier file. */
export async function writeSafetensors(
  path: string | URL,
  tensors: Named<Tensor>,
  options?: WriteSafetensorsOptions,
): Promise<void> {
  requireOptions(options, 'writeSafetensors');
  return writeTensors('writeSafetensors', path, tensors, options?.metadata);
}
