// Makes one batch of several elements.

import { formatType, invalidArgument } from '@haft/core/internal';
import { stack, Tensor, type TensorValues, tensor } from '@haft/tensor';
import { describe, isPlainObject } from '@haft/tensor/internal';

type Primitive = number | bigint | boolean | string;
type Values = Primitive | ArrayBufferView | readonly Values[];

/** The batch of elements of type `T`: the same tree, in which plain values and lists of them have become tensors. */
export type Batched<T> = T extends Tensor ? T : T extends Values ? Tensor : { [K in keyof T]: Batched<T[K]> };

function holdsOnlyValues(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(holdsOnlyValues);
  return ArrayBuffer.isView(value) || ['number', 'bigint', 'boolean', 'string'].includes(typeof value);
}

function structureOf(value: unknown): string {
  if (value instanceof Tensor) return formatType(value);
  if (holdsOnlyValues(value)) return 'plain values';
  return isPlainObject(value) ? `{ ${Object.keys(value).sort().join(', ')} }` : describe(value);
}

/** Borrows the elements. Call it within a scope. `path` says where in an element these are. */
export function stackElements(elements: readonly unknown[], path = 'element'): unknown {
  const [first] = elements;
  const expected = structureOf(first);
  const odd = elements.findIndex((element) => structureOf(element) !== expected);
  if (odd >= 0) {
    throw invalidArgument(`batch: ${path} is ${expected} in one element and ${structureOf(elements[odd])} in another.`);
  }
  if (first instanceof Tensor) return stack(elements as Tensor[]);
  if (ArrayBuffer.isView(first)) return stack(elements.map((element) => tensor(element as TensorValues)));
  if (holdsOnlyValues(first)) return tensor(elements as TensorValues);
  const column = (key: string | number): unknown =>
    stackElements(
      elements.map((element) => (element as Record<string, unknown>)[key]),
      `${path}.${key}`,
    );
  if (Array.isArray(first)) return first.map((_, index) => column(index));
  if (isPlainObject(first)) return Object.fromEntries(Object.keys(first).map((key) => [key, column(key)]));
  throw invalidArgument(`batch: ${path} is ${expected}, of which no tensor can be made.`);
}
