// Trees: arrays, plain objects and Maps, nested to any depth, with tensors and other values as leaves.

import { invalidArgument } from '@haft/core/internal';
import { Tensor } from '../tensor.js';
import { refuseAnotherCopy } from '../values/copies.js';
import type { Variable } from '../variable.js';

/** A tensor, or arrays and plain objects of them. */
export type TensorTree = Tensor | readonly TensorTree[] | { readonly [key: string]: TensorTree };

/** The same tree with each variable's value in place of the variable. */
export type Values<T> = TensorTree extends T
  ? T
  : T extends Variable<infer D>
    ? Tensor<D>
    : T extends Tensor
      ? T
      : { [K in keyof T]: Values<T[K]> };

const MAX_DEPTH = 100;

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A branch's children with their keys, or undefined for a leaf. `depth` is how deep the branch lies. */
export function childrenOf(value: unknown, depth: number): [unknown, unknown][] | undefined {
  const isCollection = Array.isArray(value) || value instanceof Map;
  if (!isCollection && !isPlainObject(value)) return undefined;
  if (depth >= MAX_DEPTH) {
    throw invalidArgument(`A tree of tensors nests more than ${MAX_DEPTH} deep, or contains itself.`);
  }
  return isCollection ? [...value.entries()] : Object.entries(value);
}

/** A copy of the tree in which `replace` has been applied to each tensor, in order. */
export function mapTensors<T>(tree: T, replace: (tensor: Tensor, path: readonly unknown[]) => unknown): T {
  const path: unknown[] = [];
  const visit = (value: unknown): unknown => {
    if (value instanceof Tensor) return replace(value, path);
    refuseAnotherCopy(value);
    const entries = childrenOf(value, path.length)?.map(([key, child]): [unknown, unknown] => {
      path.push(key);
      const mapped = visit(child);
      path.pop();
      return [key, mapped];
    });
    if (entries === undefined) return value;
    if (Array.isArray(value)) return entries.map(([, child]) => child);
    return value instanceof Map ? new Map(entries) : Object.fromEntries(entries as [string, unknown][]);
  };
  return visit(tree) as T;
}

export function tensorsIn(tree: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapTensors(tree, (tensor) => tensors.push(tensor));
  return tensors;
}

/** Frees the tensors of `tree`, but for those that are also in `survivor`. */
export function disposeTensors(tree: unknown, survivor?: unknown): void {
  const spared = new Set(tensorsIn(survivor));
  for (const tensor of tensorsIn(tree)) {
    if (!spared.has(tensor)) tensor.dispose();
  }
}

/** A tree shaped like `model`, with `leaves` in place of its tensors. */
export function withTensors<T>(model: T, leaves: readonly unknown[]): T {
  let next = 0;
  return mapTensors(model, () => leaves[next++]);
}
