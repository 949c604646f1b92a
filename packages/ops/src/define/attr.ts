// The kinds of attribute that a schema can declare.

import { AbstractFunction, type DType, type HostTensor, type PartialShape } from '@haft/core';
import { DTYPES, isDType, isOpaque, MAX_RANK } from '@haft/core/internal';

export type FindFunction = (name: string) => AbstractFunction | undefined;

export interface AttrSpec<T> {
  /** TensorFlow's name for the kind, such as `list(int)`. */
  readonly kind: string;
  /** Completes the sentence "it must be …". */
  readonly expected: string;
  readonly default?: T;
  /** For a type attribute, the dtypes that it takes. */
  readonly dtypes?: readonly DType[];
  /** The value in its one canonical form, or undefined if it is not of this kind. */
  parse(value: unknown, findFunction: FindFunction): T | undefined;
}

/** Every dtype whose tensors hold data. */
export const DATA = DTYPES.filter((dtype) => !isOpaque(dtype));
export const ANY = DTYPES;
export const FLOATS: readonly DType[] = ['float16', 'bfloat16', 'float32', 'float64'];
export const COMPLEX: readonly DType[] = ['complex64', 'complex128'];
export const SIGNED: readonly DType[] = ['int8', 'int16', 'int32', 'int64'];
export const INTEGERS: readonly DType[] = [...SIGNED, 'uint8', 'uint16', 'uint32', 'uint64'];
export const INDICES: readonly DType[] = ['int32', 'int64'];
export const INEXACT: readonly DType[] = [...FLOATS, ...COMPLEX];
export const REALS: readonly DType[] = [...FLOATS, ...INTEGERS];
export const NUMBERS: readonly DType[] = [...REALS, ...COMPLEX];

function listOf<T>(element: AttrSpec<T>, fallback?: readonly T[]): AttrSpec<readonly T[]> {
  return {
    kind: `list(${element.kind})`,
    expected: `a list, each element ${element.expected}`,
    default: fallback,
    dtypes: element.dtypes,
    parse(value, findFunction) {
      if (!Array.isArray(value)) return undefined;
      const parsed = Array.from(value, (each) => element.parse(each, findFunction));
      return parsed.includes(undefined) ? undefined : (parsed as T[]);
    },
  };
}

function type(dtypes: readonly DType[] = DATA, fallback?: DType): AttrSpec<DType> {
  const expected = dtypes === DATA || dtypes === ANY ? 'a dtype of data' : `one of ${dtypes.join(', ')}`;
  const parse = (value: unknown): DType | undefined => (isDType(value) && dtypes.includes(value) ? value : undefined);
  return { kind: 'type', expected, default: fallback, dtypes, parse };
}

function int(fallback?: number, { min = -Infinity } = {}): AttrSpec<number> {
  const parse = (value: unknown): number | undefined => {
    const number = typeof value === 'bigint' ? Number(value) : value;
    return typeof number === 'number' && Number.isInteger(number) && number >= min ? number : undefined;
  };
  return {
    kind: 'int',
    expected: min > -Infinity ? `an integer of at least ${min}` : 'an integer',
    default: fallback,
    parse,
  };
}

/** Float attributes are float32, whatever the dtype of the tensors. */
function float(fallback?: number): AttrSpec<number> {
  const parse = (value: unknown): number | undefined => (typeof value === 'number' ? Math.fround(value) : undefined);
  return { kind: 'float', expected: 'a number', default: parse(fallback), parse };
}

function bool(fallback?: boolean): AttrSpec<boolean> {
  const parse = (value: unknown): boolean | undefined => (typeof value === 'boolean' ? value : undefined);
  return { kind: 'bool', expected: 'true or false', default: fallback, parse };
}

function string(fallback?: string): AttrSpec<string> {
  const parse = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return { kind: 'string', expected: 'a string', default: fallback, parse };
}

function oneOf<const T extends string>(choices: readonly T[], fallback?: NoInfer<T>): AttrSpec<T> {
  const expected = `one of ${choices.map((choice) => `'${choice}'`).join(', ')}`;
  return { kind: 'string', expected, default: fallback, parse: (value) => choices.find((choice) => choice === value) };
}

function shape(fallback?: PartialShape): AttrSpec<PartialShape> {
  const size = int(undefined, { min: -1 });
  return {
    kind: 'shape',
    expected: 'a shape: a list of sizes, in which null is free, or null for an unknown rank',
    default: fallback,
    parse(value, findFunction) {
      if (value === null) return null;
      if (!Array.isArray(value) || value.length > MAX_RANK) return undefined;
      const sizes = Array.from(value, (each) => (each === null ? -1 : size.parse(each, findFunction)));
      return sizes.includes(undefined) ? undefined : sizes.map((each) => (each === -1 ? null : (each as number)));
    },
  };
}

function tensor(): AttrSpec<HostTensor> {
  const parse = (value: unknown): HostTensor | undefined => {
    const { dtype, shape: sizes, data } = (value ?? {}) as Partial<HostTensor>;
    const hasData = ArrayBuffer.isView(data) || Array.isArray(data);
    return isDType(dtype) && Array.isArray(sizes) && hasData ? (value as HostTensor) : undefined;
  };
  return { kind: 'tensor', expected: 'a tensor', parse };
}

function func(): AttrSpec<AbstractFunction> {
  return {
    kind: 'func',
    expected: 'a function, or the name of a registered one',
    parse(value, findFunction) {
      if (value instanceof AbstractFunction) return value;
      const name = typeof value === 'string' ? value : (value as { name?: unknown } | null)?.name;
      return typeof name === 'string' ? findFunction(name) : undefined;
    },
  };
}

/** Each takes the default value, if the attribute has one. */
export const attr = {
  type,
  int,
  float,
  bool,
  string,
  oneOf,
  shape,
  tensor,
  func,
  /** The dtype of indices, sizes or axes. */
  index: (fallback?: DType): AttrSpec<DType> => type(INDICES, fallback),
  /** The length of a list of tensors. */
  count: (min = 1): AttrSpec<number> => int(undefined, { min }),
  types: (dtypes: readonly DType[] = ANY): AttrSpec<readonly DType[]> => listOf(type(dtypes)),
  ints: (fallback?: readonly number[]): AttrSpec<readonly number[]> => listOf(int(), fallback),
  floats: (fallback?: readonly number[]): AttrSpec<readonly number[]> => listOf(float(), fallback),
  strings: (fallback?: readonly string[]): AttrSpec<readonly string[]> => listOf(string(), fallback),
  shapes: (fallback?: readonly PartialShape[]): AttrSpec<readonly PartialShape[]> => listOf(shape(), fallback),
  funcs: (fallback?: readonly []): AttrSpec<readonly AbstractFunction[]> => listOf(func(), fallback),
};
