// Joins the inputs of several requests along their first axis, and splits the outputs again.
//
// Rows are copied on the host, where requests come from and answers go. Hardly two batches have the same sizes in the
// same order, so `concat` and `split` would be compiled for each, and would push all else out of the cache of ops.

import { byteLength, elementCount, yieldIfOverdue } from '@haft/core/internal';
import type { Context } from '../execution/contexts.js';
import { Tensor } from '../tensor.js';

export type Tensors = Record<string, Tensor>;

/** The length of the first axis that all the tensors share, if they do. */
export function rowsOf(tensors: Tensors): number | undefined {
  const lengths = new Set(Object.values(tensors).map((x) => x.shape[0]));
  return lengths.size === 1 ? [...lengths][0] : undefined;
}

/** Inputs with the same key can be joined. */
export function batchKey(tensors: Tensors): string {
  const names = Object.keys(tensors).sort();
  return JSON.stringify(
    names.map((name) => [name, tensors[name].device, tensors[name].dtype, tensors[name].shape.slice(1)]),
  );
}

export function mapValues(tensors: Tensors, change: (x: Tensor, name: string) => Tensor): Tensors {
  return Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, change(x, name)]));
}

async function joinRows(parts: readonly Tensor[]): Promise<Tensor> {
  const { dtype } = parts[0];
  const context = parts[0].context as Context;
  const shape = [parts.reduce((rows, part) => rows + part.shape[0], 0), ...parts[0].shape.slice(1)];
  if (dtype === 'string') {
    const strings = await Promise.all(parts.map((part) => part.bytes()));
    return Tensor.fromBytes(strings.flat() as Uint8Array[], { dtype, shape, context });
  }
  const upload = context.startUpload({ dtype, shape });
  try {
    let offset = 0;
    for (const part of parts) {
      await yieldIfOverdue();
      upload.write(offset, (await part.bytes()) as Uint8Array);
      offset += byteLength(part);
    }
  } catch (error) {
    upload.abandon();
    throw error;
  }
  return new Tensor(upload.finish());
}

export async function join(parts: readonly Tensors[]): Promise<Tensors> {
  const joined: [string, Tensor][] = [];
  for (const name of Object.keys(parts[0])) joined.push([name, await joinRows(parts.map((part) => part[name]))]);
  return Object.fromEntries(joined);
}

async function separateRows(joined: Tensor, counts: readonly number[]): Promise<Tensor[]> {
  const { dtype } = joined;
  const context = joined.context as Context;
  const bytes = await joined.bytes();
  const parts: Tensor[] = [];
  let begin = 0;
  for (const rows of counts) {
    await yieldIfOverdue();
    const shape = [rows, ...joined.shape.slice(1)];
    const end = begin + (bytes instanceof Uint8Array ? byteLength({ dtype, shape }) : elementCount(shape));
    const part = bytes instanceof Uint8Array ? bytes.subarray(begin, end) : bytes.slice(begin, end);
    parts.push(Tensor.fromBytes(part, { dtype, shape, context }));
    begin = end;
  }
  return parts;
}

export async function separate(joined: Tensors, counts: readonly number[]): Promise<Tensors[]> {
  const pieces = new Map<string, Tensor[]>();
  for (const [name, y] of Object.entries(joined)) pieces.set(name, await separateRows(y, counts));
  return counts.map((_, index) => mapValues(joined, (__, name) => (pieces.get(name) as Tensor[])[index]));
}

export function disposeAll(tensors: Tensors): void {
  for (const x of Object.values(tensors)) x.dispose();
}
