// Cache keys without strings: a small integer hash finds an entry, and a comparison confirms it.

import { AbstractFunction, type DType, type HostTensor, type Shape, type TensorType } from '@haft/core';
import { DTYPES, type NumericData, sameShape } from '@haft/core/internal';

/** Hashes stay within V8's small integers, so that a Map holds them unboxed. */
const HASH_MASK = 0x3fffffff;
const DTYPE_NUMBERS = new Map(DTYPES.map((dtype, number) => [dtype, number]));
/** A long value is hashed by its start alone. */
const MOST_HASHED = 256;
/** No valid attribute nests deeper, but a mistaken one may contain itself. */
const DEEPEST_HASHED = 4;

export function mix(hash: number, value: number): number {
  const mixed = Math.imul(hash ^ value, 0x9e3779b1) + 0x7f4a7c15;
  return (mixed ^ (mixed >>> 15)) & HASH_MASK;
}

/** A tensor's type with its hash. The outputs of one compiled op share one, so most comparisons are of pointers. */
export class KeyedType implements TensorType {
  readonly shape: Shape;
  /** A plain copy, because frozen arrays are slow to read. */
  readonly #sizes: Shape;
  readonly hash: number;

  constructor(
    readonly dtype: DType,
    shape: Shape,
  ) {
    this.#sizes = [...shape];
    this.shape = Object.freeze([...shape]);
    this.hash = this.#sizes.reduce(mix, mix(shape.length, DTYPE_NUMBERS.get(dtype) ?? 0));
  }

  equals(other: KeyedType): boolean {
    return this === other || (this.dtype === other.dtype && sameShape(this.#sizes, other.#sizes));
  }
}

function hashElements(elements: ArrayLike<unknown>, depth: number): number {
  let hash = elements.length & HASH_MASK;
  for (let i = 0; i < Math.min(elements.length, MOST_HASHED); i++) hash = mix(hash, hashValue(elements[i], depth));
  return hash;
}

/** Hashes attributes and host tensors by what they hold. */
export function hashValue(value: unknown, depth = 0): number {
  switch (typeof value) {
    case 'number':
      return (Number.isInteger(value) ? value : value * 0x7654321) & HASH_MASK;
    case 'bigint':
      return Number(BigInt.asUintN(30, value));
    case 'boolean':
      return value ? 1 : 2;
    case 'string': {
      let hash = 3;
      for (let i = 0; i < Math.min(value.length, MOST_HASHED); i++) hash = mix(hash, value.charCodeAt(i));
      return hash;
    }
    case 'object': {
      if (value === null || depth > DEEPEST_HASHED || value instanceof AbstractFunction) return 4;
      if (Array.isArray(value) || ArrayBuffer.isView(value))
        return hashElements(value as ArrayLike<unknown>, depth + 1);
      let hash = 5;
      for (const key in value) {
        hash = mix(hash + key.length, hashValue((value as Record<string, unknown>)[key], depth + 1));
      }
      return hash;
    }
    default:
      return 0;
  }
}

function sameElements(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) {
    if (!sameValue(a[i], b[i])) return false;
  }
  return true;
}

/** Deep equality of attributes and host tensors. */
export function sameValue(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (a instanceof AbstractFunction) return b instanceof AbstractFunction && a.hasSameBody(b);
  if (Array.isArray(a)) return Array.isArray(b) && sameElements(a, b);
  if (ArrayBuffer.isView(a)) return ArrayBuffer.isView(b) && sameElements(a as NumericData, b as NumericData);
  const [first, second] = [a as Record<string, unknown>, b as Record<string, unknown>];
  let unmatched = 0;
  for (const key in first) {
    if (!sameValue(first[key], second[key])) return false;
    unmatched++;
  }
  for (const _ in second) unmatched--;
  return unmatched === 0;
}

/** A copy that shares no memory. */
export function cloneHostTensor({ dtype, shape, data }: HostTensor): HostTensor {
  return { dtype, shape, data: Array.isArray(data) ? data.map((bytes) => bytes.slice()) : data.slice() };
}
