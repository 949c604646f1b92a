// Arithmetic.

import type { DType } from '@haft/core';
import { isComplex } from '@haft/core/internal';
import { apply } from '../execution/dispatch.js';
import { binary, operands, partialShapeOf, type TensorLike, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';
import type { RealOf } from '../values/types.js';

/** `a + b`. Like every function of two tensors, it broadcasts them as NumPy does. */
export function add<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('AddV2', a, b);
}

/** `a - b`. */
export function sub<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('Sub', a, b);
}

/** `a * b`, element by element. */
export function mul<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('Mul', a, b);
}

/** `a / b`. Integers stay integers: their quotient is truncated, and a zero divisor throws. */
export function div<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('RealDiv', a, b);
}

/** `a / b`, but 0 wherever `b` is 0. */
export function divNoNan<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('DivNoNan', a, b);
}

/** `a / b`, rounded down. */
export function floorDiv<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('FloorDiv', a, b);
}

/** The remainder of `floorDiv`, which has the sign of `b`. */
export function mod<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('FloorMod', a, b);
}

/** `a` to the power of `b`. */
export function pow<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('Pow', a, b);
}

/** The larger of each pair. NaN wins. */
export function maximum<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('Maximum', a, b);
}

/** The smaller of each pair. NaN wins. */
export function minimum<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('Minimum', a, b);
}

/** `(a - b)²`. */
export function squaredDifference<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('SquaredDifference', a, b);
}

/** `-x`. */
export function neg<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Neg', x);
}

/** The absolute value. That of a complex number is real. */
export function abs<D extends DType>(x: Tensor<D>): Tensor<RealOf<D>> {
  return unary(x?.dtype !== undefined && isComplex(x.dtype) ? 'ComplexAbs' : 'Abs', x);
}

/** -1, 0 or 1, by the sign of `x`. NaN stays NaN. */
export function sign<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Sign', x);
}

/** Rounds down. */
export function floor<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Floor', x);
}

/** Rounds up. */
export function ceil<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Ceil', x);
}

/** Rounds towards zero. */
export function trunc<D extends DType>(x: Tensor<D>): Tensor<D> {
  return binary('TruncateDiv', x, 1);
}

/** Rounds to the nearest whole number. Halves go to the even one. */
export function round<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Round', x);
}

/** `x * x`. */
export function square<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Square', x);
}

/** The square root. */
export function sqrt<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Sqrt', x);
}

/** `1 / sqrt(x)`. */
export function rsqrt<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Rsqrt', x);
}

/** `1 / x`. */
export function reciprocal<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Reciprocal', x);
}

/** e to the power of `x`. */
export function exp<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Exp', x);
}

/** `exp(x) - 1`, accurate near 0. */
export function expm1<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Expm1', x);
}

/** The natural logarithm. */
export function log<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Log', x);
}

/** `log(1 + x)`, accurate near 0. */
export function log1p<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Log1p', x);
}

/** The logarithm to base 2. */
export function log2<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => div(log(x), Math.LN2));
}

/** The logarithm to base 10. */
export function log10<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => div(log(x), Math.LN10));
}

/** The sine of an angle in radians. */
export function sin<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Sin', x);
}

/** The cosine of an angle in radians. */
export function cos<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Cos', x);
}

/** The tangent of an angle in radians. */
export function tan<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Tan', x);
}

/** The angle in [-π/2, π/2] whose sine is `x`. */
export function asin<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Asin', x);
}

/** The angle in [0, π] whose cosine is `x`. */
export function acos<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Acos', x);
}

/** The angle in [-π/2, π/2] whose tangent is `x`. */
export function atan<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Atan', x);
}

/** The angle of the point (x, y), in [-π, π]. */
export function atan2<D extends DType>(y: TensorLike<D>, x: TensorLike<D>): Tensor<D> {
  return binary('Atan2', y, x);
}

/** The hyperbolic sine. */
export function sinh<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Sinh', x);
}

/** The hyperbolic cosine. */
export function cosh<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Cosh', x);
}

/** The hyperbolic tangent. */
export function tanh<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Tanh', x);
}

/** The inverse of `sinh`. */
export function asinh<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Asinh', x);
}

/** The inverse of `cosh`, for `x` of 1 or more. */
export function acosh<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Acosh', x);
}

/** The inverse of `tanh`. */
export function atanh<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Atanh', x);
}

/** The Gauss error function. */
export function erf<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Erf', x);
}

/** The sum of tensors of one shape. */
export function addN<D extends DType>(terms: readonly Tensor<D>[]): Tensor<D> {
  return apply('AddN', operands(terms, 'AddN'));
}

/** Limits `x` to [min, max]. Each bound is a scalar or has the shape of `x`. */
export function clip<D extends DType>(x: Tensor<D>, min: TensorLike<D>, max: TensorLike<D>): Tensor<D> {
  return apply('ClipByValue', operands([x, min, max], 'ClipByValue'));
}

/** The options of `matmul`. */
export interface MatmulOptions {
  /** Swaps the last two axes of `a` first, at no cost. Complex values are also conjugated. */
  readonly transposeA?: boolean;
  readonly transposeB?: boolean;
}

/** The matrix product over the last two axes. Any axes before them are a batch, and broadcast. */
export function matmul<D extends DType>(a: TensorLike<D>, b: TensorLike<D>, options: MatmulOptions = {}): Tensor<D> {
  requireOptions(options, 'matmul');
  const { transposeA = false, transposeB = false } = options;
  const inputs = operands([a, b], 'MatMul');
  const isPlain = inputs.every((x) => !isComplex(x.dtype) && (partialShapeOf(x)?.length ?? 3) <= 2);
  return isPlain
    ? apply('MatMul', inputs, { transpose_a: transposeA, transpose_b: transposeB })
    : apply('BatchMatMulV2', inputs, { adj_x: transposeA, adj_y: transposeB });
}

/** Converts to another dtype. Floats truncate to integers, and integers that do not fit keep their low bits. */
export function cast<D extends DType>(x: Tensor, dtype: D): Tensor<D> {
  return x?.dtype === dtype ? unary('Identity', x) : apply('Cast', operands([x], 'Cast'), { DstT: dtype });
}
