// The primitives: all that a device has to implement. The reference device is their executable definition.
//
// Every value is dense and row-major. Primitives take their operands in one canonical rank, so that a device needs no
// axis logic; the builder reshapes around them, which costs nothing.
//
// "Real" below means bool, the eight integer types, float32 and float64. Half floats are only cast, selected and moved:
// ops compute on them in float32. Complex numbers are only moved and transformed: the builder spells their arithmetic
// in reals. Strings are only moved, selected and compared for equality, and only by the reference device.
//
// Only `check` fails. Every other primitive has a result, and stays in bounds, for any operand values.

import type { HostTensor, StatusCode } from '@haft/core';

/** Float32 or float64 in, the same out, with C's meaning. `round` takes halves to even; `logistic` is 1 / (1 + e^-x). */
export const FLOAT_UNARY = [
  'floor',
  'ceil',
  'round',
  'sqrt',
  'rsqrt',
  'exp',
  'expm1',
  'log',
  'log1p',
  'sin',
  'cos',
  'tanh',
  'logistic',
  'erf',
  'erfc',
  'lgamma',
] as const;

/** `neg` and `abs` take integers, which wrap, and floats. `not` is logical on bool and bitwise on integers. */
export const UNARY = [...FLOAT_UNARY, 'neg', 'abs', 'not'] as const;

/**
 * Two operands of one dtype and shape, and a result of the same. Integers wrap.
 *
 * - `div` and `rem` truncate, as in C (`rem` is `fmod` on floats). An integer divided by zero gives 0 for both; the
 *   lowest integer divided by -1 gives itself, remainder 0.
 * - `pow` is C's on floats. On integers a negative exponent gives 0.
 * - `max` and `min` give NaN if either operand is NaN.
 * - `atan2` takes floats. `and`, `or` and `xor` take bool or integers.
 * - The shifts take integers, and clamp the count to [0, bits - 1]. `shiftRight` keeps the sign of a signed type.
 */
export const BINARY = [
  'add',
  'sub',
  'mul',
  'div',
  'rem',
  'pow',
  'max',
  'min',
  'atan2',
  'and',
  'or',
  'xor',
  'shiftLeft',
  'shiftRight',
] as const;

/** Two real operands of one dtype and shape, and a bool result. Only `notEqual` is true of NaN. */
export const COMPARISON = ['equal', 'notEqual', 'less', 'lessEqual'] as const;

export type UnaryPrimitive = (typeof UNARY)[number];
export type BinaryPrimitive = (typeof BINARY)[number];
export type ComparisonPrimitive = (typeof COMPARISON)[number];

/** Primitives whose operands all have the result's shape, and that compute each element from those at its position. */
export type ElementwisePrimitive = UnaryPrimitive | BinaryPrimitive | ComparisonPrimitive | 'select' | 'cast';

const ELEMENTWISE: ReadonlySet<string> = new Set([...UNARY, ...BINARY, ...COMPARISON, 'select', 'cast']);

/** Whether each element of the result depends only on the operands' elements at the same place. */
export function isElementwise(primitive: Primitive): primitive is ElementwisePrimitive {
  return ELEMENTWISE.has(primitive);
}

/** Maps the index `i` of one tensor to element `offset + Σ i[axis] * strides[axis]` of another, taken as flat. */
export interface Layout {
  readonly offset: number;
  /** In elements. Zero repeats an element, and a negative stride walks backwards. */
  readonly strides: readonly number[];
}

/** On bool, `max` is "any" and `min` is "all". On floats they give NaN if any element is NaN. */
export type Reduction = 'add' | 'mul' | 'max' | 'min';

/**
 * Where a window lies over two or three spatial axes. Output position `o` and tap `t` meet input position
 * `o * stride + t * dilation - padBefore`; positions outside the input are padding. The shapes give the rest.
 */
export interface ConvParams {
  readonly strides: readonly number[];
  readonly dilations: readonly number[];
  readonly padBefore: readonly number[];
  /** Group `g` of the output channels reads only group `g` of the input channels. */
  readonly groups: number;
}

/** As `ConvParams`, with no dilation. Padding takes no part: it never wins a maximum or counts in an average. */
export interface PoolParams {
  readonly window: readonly number[];
  readonly strides: readonly number[];
  readonly padBefore: readonly number[];
}

type NoParams = Readonly<Record<never, never>>;

/** Each primitive's parameters, under a comment that gives its operands and result. */
export interface PrimitiveParams extends Record<UnaryPrimitive | BinaryPrimitive | ComparisonPrimitive, NoParams> {
  /** The program's input at `index`. */
  input: { readonly index: number };
  constant: { readonly tensor: HostTensor };
  /** `() -> [n]`: 0, 1, 2, … as int32 or int64. */
  iota: NoParams;

  /** `(condition: bool, a, b)`: `a` where the condition holds, else `b`. Any dtype but complex. */
  select: NoParams;
  /**
   * Between real and half types. To bool is `x != 0`. Integers keep their low bits. A float truncates to an integer,
   * saturating, with NaN as 0. Floats round to nearest even; to a half type they go through float32.
   */
  cast: NoParams;

  /** The operand's bytes under the result's shape and dtype. Devices share the storage, and move nothing. */
  reshape: NoParams;
  /** Reads the operand through a layout over the result's shape: a transpose, slice, reversal or broadcast. */
  view: Layout;
  /** `(x, fill: [])`: the opposite of `view`. Fills the result, then writes `x` through a layout over `x`'s shape. */
  pad: Layout;
  /** `([rows, a], [rows, b], …) -> [rows, a + b + …]`. */
  concat: NoParams;
  /**
   * `(x: [batch, outer, n, inner], indices: [batch, m]) -> [batch, outer, m, inner]`. Indices are int32 or int64; one
   * outside [0, n) gives zeros, or empty strings.
   */
  gather: NoParams;
  /**
   * `(base: [batch, n, inner], indices: [batch, m], updates: [batch, m, inner]) -> [batch, n, inner]`. Combines updates
   * into a copy of `base`, in order. An index outside [0, n) is skipped. `replace` takes any dtype, the others reals.
   */
  scatter: { readonly combine: Reduction | 'replace' };

  /** `[outer, n, inner] -> [outer, inner]`, on reals. Over nothing: 0, 1, the lowest value (-inf) or the highest. */
  reduce: { readonly combine: Reduction };
  /** `[outer, n > 0, inner] -> int64[outer, inner]`, on reals. The first extreme wins, and NaN beats any number. */
  argReduce: { readonly combine: 'max' | 'min' };
  /** `[outer, n, inner] -> [outer, n, inner]`, on reals: running totals. `exclusive` leaves each element out of its own. */
  scan: { readonly combine: Reduction; readonly exclusive: boolean; readonly reverse: boolean };
  /**
   * `[rows, n] -> int32[rows, n]`, on reals: the order that sorts each row. Stable; NaN is larger than any number.
   * `needed` says that only so many of each row are read, so a device may leave the others in any order.
   */
  argSort: { readonly descending: boolean; readonly needed?: number };

  /** `([batch, m, k], [batch, k, n]) -> [batch, m, n]`, on integers and floats. A flag swaps its operand's last axes. */
  matmul: { readonly transposeA: boolean; readonly transposeB: boolean };
  /**
   * `(x: [batch, …spatial, in], filter: […taps, in / groups, out]) -> [batch, …spatial, out]`, on integers and floats.
   * A correlation, as in TensorFlow: the filter is not flipped.
   */
  conv: ConvParams;
  /** `(dy, filter) -> dx`: the transpose of `conv` in its image. */
  convInputGrad: ConvParams;
  /** `(x, dy) -> dfilter`: the transpose of `conv` in its filter. */
  convFilterGrad: ConvParams;

  /** `[batch, …spatial, channels] -> [batch, …spatial, channels]`, on reals. NaN wins; an empty window is lowest. */
  maxPool: PoolParams;
  /** `(x, dy) -> dx`: adds each of `dy` to where its window's first maximum (or first NaN) lies in `x`. */
  maxPoolGrad: PoolParams;
  /** `(x, values)`, both shaped as `x`: for each window, the element of `values` where `maxPoolGrad` would add. */
  maxPoolSelect: PoolParams;
  /** As `maxPool`, on floats. */
  avgPool: PoolParams;
  /** `(dy) -> dx`: the transpose of `avgPool`. */
  avgPoolGrad: PoolParams;

  /** `[rows, n] -> [rows, n]`, on complex numbers: each row's discrete Fourier transform. The inverse divides by `n`. */
  fft: { readonly inverse: boolean };

  // The factorisations take float64 or complex128 matrices that have elements. A result is `[batch, count]`, of the same
  // dtype, and holds the listed parts of each matrix one after another.

  /** `[batch, n, n] -> L[n, n]`, with L Lᴴ = A. Reads the lower triangle. L's is NaN unless A is positive definite. */
  cholesky: NoParams;
  /**
   * `[batch, n, n] -> LU[n, n], order[n], sign[]`. Row `i` of L U is row `order[i]` of A, and `sign` is that order's.
   * L's unit diagonal is left out. A pivot is the first of the largest in its column; a singular A has a zero one.
   */
  lu: NoParams;
  /** `(A: [batch, n, n], B: [batch, n, k]) -> X[n, k]`, with A X = B. Reads only the lower triangle of A. */
  triangularSolve: NoParams;
  /** `[batch, m, n] -> Q[m, k], R[k, n]`, with LAPACK's signs. `k` is `m` if `full`, and else the smaller size. */
  qr: { readonly full: boolean };
  /**
   * `[batch, n, n] -> values[n], V[n, n]` of the Hermitian matrix that the lower triangle gives. Values ascend, and the
   * phase of each column of V is the device's choice. All is NaN unless the matrix is finite.
   */
  eigh: { readonly vectors: boolean };
  /** `[batch, n, n] -> s[n], U[n, n], V[n, n]`, with A = U diag(s) Vᴴ. Values descend; the rest is as for `eigh`. */
  svd: { readonly vectors: boolean };

  /**
   * `(key: uint64[1], counter: uint64[2]) -> uint32[n, 4]`. Row `i` is Philox 4x32-10 of the 128-bit `counter + i`.
   * Words are little-endian: the low half of `counter[0]` comes first.
   */
  philox: NoParams;

  /**
   * `(failed: bool, witness: int64) -> bool[0]`, both of one shape. If any of `failed` is true, the run throws a
   * `StatusError` of `code`, whose message has `{}` replaced by the witness of the first failure.
   */
  check: { readonly code: StatusCode; readonly message: string };
}

/** The name of a step that a device may implement. */
export type Primitive = keyof PrimitiveParams;
