import type { DType } from '@haft/core';

/** One complex number. */
export interface Complex {
  readonly re: number;
  readonly im: number;
}

interface Readings {
  float64: Float64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
  complex128: Float64Array;
  string: string[];
  qint8: Int8Array;
  quint8: Uint8Array;
  qint16: Int16Array;
  quint16: Uint16Array;
  qint32: Int32Array;
  float8_e5m2: Uint8Array;
  float8_e4m3fn: Uint8Array;
}

/** What `data()` gives. Half floats are widened to float32, and a complex number is its two parts in turn. */
export type DataOf<D extends DType> = D extends keyof Readings ? Readings[D] : Float32Array;

/** What `item()` gives. */
export type ScalarOf<D extends DType> = D extends 'int64' | 'uint64'
  ? bigint
  : D extends 'bool'
    ? boolean
    : D extends 'string'
      ? string
      : D extends 'complex64' | 'complex128'
        ? Complex
        : number;

/** The dtype of the parts of a complex one. Any other is its own. */
export type RealOf<D extends DType> = D extends 'complex64' ? 'float32' : D extends 'complex128' ? 'float64' : D;

/** The complex dtype of the same precision. */
export type ComplexOf<D extends DType> = D extends 'float64' | 'complex128' ? 'complex128' : 'complex64';

/** A value, or arrays of it to any depth. */
export type Nested<T> = T | readonly Nested<T>[];

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

export type Scalar = number | bigint | boolean | string | Complex;

/** JavaScript values that a tensor can be made from. */
export type TensorValues = Nested<Scalar | TypedArray>;

type ArrayDTypes = [
  [Float32Array, 'float32'],
  [Float64Array, 'float64'],
  [Int8Array, 'int8'],
  [Int16Array, 'int16'],
  [Int32Array, 'int32'],
  [BigInt64Array, 'int64'],
  [Uint8Array | Uint8ClampedArray, 'uint8'],
  [Uint16Array, 'uint16'],
  [Uint32Array, 'uint32'],
  [BigUint64Array, 'uint64'],
  [number, 'float32'],
  [bigint, 'int64'],
  [boolean, 'bool'],
  [string, 'string'],
  [Complex, 'complex64'],
][number];

type Matching<Values, Pair> = Pair extends [infer Leaf, infer D] ? (Values extends Nested<Leaf> ? D : never) : never;

/** The dtype that values have when none is asked for. */
export type DTypeOf<Values> = Values extends readonly never[]
  ? 'float32'
  : Extract<Matching<Values, ArrayDTypes>, DType>;
