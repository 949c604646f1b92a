// Joins the inputs of several requests along their first axis, and splits the outputs again.

import { concat, split } from '../functions/shape.js';
import type { Tensor } from '../tensor.js';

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

export function join(parts: readonly Tensors[]): Tensors {
  return mapValues(parts[0], (_, name) => concat(parts.map((part) => part[name])));
}

export function separate(joined: Tensors, rows: readonly number[]): Tensors[] {
  const pieces = new Map(Object.entries(joined).map(([name, x]) => [name, split(x, rows)]));
  return rows.map((_, index) => mapValues(joined, (__, name) => (pieces.get(name) as Tensor[])[index]));
}

export function disposeAll(tensors: Tensors): void {
  for (const x of Object.values(tensors)) x.dispose();
}
