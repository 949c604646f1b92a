// Linear algebra. A matrix is the last two axes of a tensor, and any axes before them are a batch.

import type { Attrs, DType } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { apply, dispatch, type Input } from '../execution/dispatch.js';
import {
  binary,
  integers,
  operand,
  operands,
  partialShapeOf,
  requireTensor,
  type Size,
  type TensorLike,
  unary,
} from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import { largerSize } from '../support/sizes.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import type { RealOf } from '../values/types.js';
import { conj, real } from './complex.js';
import { type CreateOptions, ones, zeros } from './create.js';
import { lessEqual, notEqual, where } from './logic.js';
import { abs, cast, divNoNan, matmul, mul, pow, sqrt, square } from './math.js';
import { type Axes, max, min, type ReduceOptions, sum } from './reduce.js';
import { expandDims, sizeOf, squeeze, swapAxes } from './shape.js';

/** The options of `eye`. */
export interface EyeOptions<D extends DType> extends CreateOptions<D> {
  /** The default is as many as rows. */
  readonly columns?: Size;
}

/** Ones on the main diagonal, and zeros elsewhere. */
export function eye<D extends DType = 'float32'>(rows: Size, options: EyeOptions<D> = {}): Tensor<D> {
  requireOptions(options, 'eye');
  const { columns = rows } = options;
  return scope(() => {
    const matrix = zeros([rows, columns], options);
    const areNumbers = typeof rows === 'number' && typeof columns === 'number';
    const length = areNumbers ? Math.min(rows, columns) : binary('Minimum', rows, columns);
    return binary('MatrixSetDiag', matrix, ones([length], options));
  });
}

/** Which diagonal of a matrix is meant. */
export interface DiagonalOptions {
  /** Which diagonal: 0, the default, is the main one, and positive ones lie above it. */
  readonly offset?: number;
}

/** Square matrices that have the last axis of `x` as a diagonal, and zeros elsewhere. */
export function diag<D extends DType>(x: Tensor<D>, options: DiagonalOptions = {}): Tensor<D> {
  requireOptions(options, 'diag');
  const { offset = 0 } = options;
  const op = 'MatrixDiagV3';
  return apply(op, [requireTensor(x, op), ...[offset, -1, -1].map((each) => integers(each, op)), zeroFor(x, op)]);
}

/** A diagonal of each matrix. */
export function diagPart<D extends DType>(x: Tensor<D>, options: DiagonalOptions = {}): Tensor<D> {
  requireOptions(options, 'diagPart');
  const { offset = 0 } = options;
  const op = 'MatrixDiagPartV3';
  return apply(op, [requireTensor(x, op), integers(offset, op), zeroFor(x, op)]);
}

function zeroFor({ dtype }: Tensor, op: string): ReturnType<typeof operand> {
  return operand(dtype === 'string' ? '' : 0, op, dtype);
}

/** Keeps the main diagonal, `below` under it and `above` over it, and zeroes the rest. A negative count keeps all. */
export function bandPart<D extends DType>(x: Tensor<D>, below: number, above: number): Tensor<D> {
  const op = 'MatrixBandPart';
  return apply(op, [operand(x, op), integers(below, op), integers(above, op)]);
}

/** Keeps the elements for which `keeps(column - row, offset)`. */
function triangle<D extends DType>(op: string, x: Tensor<D>, keeps: string, offset: number): Tensor<D> {
  return scope(() => {
    const [rows, columns] = [-2, -1].map((axis) => {
      const bounds = [0, sizeOf(requireTensor(x, op), axis), 1].map((bound) => integers(bound, op));
      return apply('Range', bounds, undefined, x.context);
    });
    const isKept = binary(keeps, binary('Sub', columns, expandDims(rows, 1)), offset);
    return apply('SelectV2', [isKept, x, zeroFor(x, op)]);
  });
}

/** Zeroes all above a diagonal. */
export function tril<D extends DType>(x: Tensor<D>, options: DiagonalOptions = {}): Tensor<D> {
  requireOptions(options, 'tril');
  const { offset = 0 } = options;
  return offset === 0 ? bandPart(x, -1, 0) : triangle('tril', x, 'LessEqual', offset);
}

/** Zeroes all below a diagonal. */
export function triu<D extends DType>(x: Tensor<D>, options: DiagonalOptions = {}): Tensor<D> {
  requireOptions(options, 'triu');
  const { offset = 0 } = options;
  return offset === 0 ? bandPart(x, 0, -1) : triangle('triu', x, 'GreaterEqual', offset);
}

/** The sum of the main diagonal. */
export function trace<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => sum(diagPart(x), -1));
}

/** The transpose of each matrix, conjugated if it is complex. */
export function adjoint<D extends DType>(x: Tensor<D>): Tensor<D> {
  return scope(() => swapAxes(conj(x), -2, -1));
}

/** The cross product along a last axis of size 3. */
export function cross<D extends DType>(a: TensorLike<D>, b: TensorLike<D>): Tensor<D> {
  return binary('Cross', a, b);
}

/** The options of `norm`. */
export interface NormOptions extends ReduceOptions {
  /** `p` in `(Σ |x|^p)^(1/p)`, by default 2. `Infinity` gives the largest size, and 0 counts what is not zero. */
  readonly order?: number;
  /** The axes whose elements form each vector, by default all. */
  readonly axes?: Axes;
}

/** A vector norm. Over the axes of a matrix, the default is the Frobenius norm. */
export function norm<D extends DType>(x: Tensor<D>, options: NormOptions = {}): Tensor<RealOf<D>> {
  requireOptions(options, 'norm');
  const { order = 2, axes } = options;
  if (typeof order !== 'number' || Number.isNaN(order)) {
    throw invalidArgument(`norm: order is a number, not ${describe(order)}.`);
  }
  return scope(() => {
    const sizes = abs(x);
    if (order === Infinity) return max(sizes, axes, options);
    if (order === -Infinity) return min(sizes, axes, options);
    if (order === 0) return sum(cast(notEqual(sizes, 0), sizes.dtype), axes, options);
    if (order === 1) return sum(sizes, axes, options);
    if (order === 2) return sqrt(sum(square(sizes), axes, options));
    return pow(sum(pow(sizes, order), axes, options), 1 / order);
  });
}

/** The determinant. Its gradient needs an invertible matrix. */
export function det<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('MatrixDeterminant', x);
}

/** The determinant as `sign * exp(logAbsDet)`, which does not overflow. */
export function slogdet<D extends DType>(x: Tensor<D>): { sign: Tensor<D>; logAbsDet: Tensor<RealOf<D>> } {
  return scope(() => {
    const [sign, logarithm] = factors('LogMatrixDeterminant', x);
    return { sign, logAbsDet: real(logarithm) };
  });
}

/** The inverse. A singular matrix throws. */
export function inv<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('MatrixInverse', x);
}

/** Runs a solver, for which a right-hand side of rank 1 is one column. */
function solveWith<D extends DType>(
  op: string,
  system: readonly TensorLike<D>[],
  attrs: Attrs,
  ...others: Input[]
): Tensor<D> {
  const [matrix, rhs] = operands(system, op);
  if (partialShapeOf(rhs)?.length !== 1) return apply(op, [matrix, rhs, ...others], attrs);
  return scope(() => {
    const column = rhs instanceof Tensor ? expandDims(rhs, 1) : { ...rhs, shape: [...rhs.shape, 1] };
    return squeeze(apply<D>(op, [matrix, column, ...others], attrs), -1);
  });
}

/** The options of `solve`. */
export interface SolveOptions {
  /** Solves with the conjugate transpose of `a`. */
  readonly adjoint?: boolean;
}

/** The `x` for which `matmul(a, x)` is `b`, which holds matrices or is one vector. A singular `a` throws. */
export function solve<D extends DType>(a: TensorLike<D>, b: TensorLike<D>, options: SolveOptions = {}): Tensor<D> {
  requireOptions(options, 'solve');
  return solveWith('MatrixSolve', [a, b], { adjoint: options.adjoint });
}

/** The options of `triangularSolve`. */
export interface TriangularSolveOptions extends SolveOptions {
  /** Which triangle of `a` is read. The default is the lower. */
  readonly lower?: boolean;
}

/** As `solve`, for a triangular `a`. The batches broadcast. */
export function triangularSolve<D extends DType>(
  a: TensorLike<D>,
  b: TensorLike<D>,
  options: TriangularSolveOptions = {},
): Tensor<D> {
  requireOptions(options, 'triangularSolve');
  return solveWith('MatrixTriangularSolve', [a, b], { lower: options.lower, adjoint: options.adjoint });
}

/** The options of `lstsq`. */
export interface LstsqOptions {
  /** Adds this multiple of `‖x‖²` to what is minimised, as ridge regression does. */
  readonly l2?: number;
}

/** The `x` that minimises `‖matmul(a, x) - b‖²`. If several do, the shortest. */
export function lstsq<D extends DType>(a: TensorLike<D>, b: TensorLike<D>, options: LstsqOptions = {}): Tensor<D> {
  requireOptions(options, 'lstsq');
  const { l2 = 0 } = options;
  return solveWith('MatrixSolveLs', [a, b], { fast: l2 !== 0 }, operand(l2, 'MatrixSolveLs', 'float64'));
}

/** The options of `pinv`. */
export interface PinvOptions {
  /** Singular values up to this share of the largest count as zero. The default is what rounding could explain. */
  readonly rtol?: number;
}

/** The Moore-Penrose pseudo-inverse. */
export function pinv<D extends DType>(x: Tensor<D>, options: PinvOptions = {}): Tensor<D> {
  requireOptions(options, 'pinv');
  const { rtol } = options;
  return scope(() => {
    const { u, s, v } = svd(x);
    const side = largerSize(sizeOf(x, -2), sizeOf(x, -1));
    const epsilon = s.dtype === 'float64' ? 2 ** -52 : 2 ** -23;
    const share = rtol ?? (typeof side === 'number' ? side * epsilon : mul(cast(side, s.dtype), epsilon));
    const kept = where(lessEqual(s, mul(max(s, -1, { keepDims: true }), share)), 0, s);
    return matmul(divNoNan(v, expandDims(cast(kept, x.dtype), -2)), u, { transposeB: true });
  });
}

function factors<D extends DType>(op: string, x: Tensor<D>, attrs?: Attrs): Tensor<D>[] {
  return dispatch(op, [operand(x, op)], attrs) as Tensor<D>[];
}

/** The lower triangular `L` with `L Lᴴ = x`. Reads the lower triangle, and gives NaN unless `x` is positive definite. */
export function cholesky<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary('Cholesky', x);
}

/** The options of `qr` and `svd`. */
export interface BasisOptions {
  /** Completes each orthonormal basis to a square matrix. */
  readonly fullMatrices?: boolean;
}

/** `x = q r`, where `q` has orthonormal columns and `r` is upper triangular. The gradient needs full rank. */
export function qr<D extends DType>(x: Tensor<D>, options: BasisOptions = {}): { q: Tensor<D>; r: Tensor<D> } {
  requireOptions(options, 'qr');
  const { fullMatrices } = options;
  const [q, r] = factors('Qr', x, { full_matrices: fullMatrices });
  return { q, r };
}

/** The ascending eigenvalues of a symmetric or Hermitian matrix, and its eigenvectors as columns. Reads the lower triangle. */
export function eigh<D extends DType>(x: Tensor<D>): { values: Tensor<RealOf<D>>; vectors: Tensor<D> } {
  return scope(() => {
    const [values, vectors] = factors('SelfAdjointEigV2', x);
    return { values: real(values), vectors };
  });
}

/** The values of `eigh` alone, which is faster. */
export function eigvalsh<D extends DType>(x: Tensor<D>): Tensor<RealOf<D>> {
  return scope(() => real(factors('SelfAdjointEigV2', x, { compute_v: false })[0]));
}

/** `x = u diag(s) vᴴ`, where `u` and `v` have orthonormal columns and `s` descends. */
export function svd<D extends DType>(
  x: Tensor<D>,
  options: BasisOptions = {},
): { u: Tensor<D>; s: Tensor<RealOf<D>>; v: Tensor<D> } {
  requireOptions(options, 'svd');
  const { fullMatrices } = options;
  return scope(() => {
    const [s, u, v] = factors('Svd', x, { full_matrices: fullMatrices });
    return { u, s: real(s), v };
  });
}

/** The singular values alone, which is faster. */
export function svdvals<D extends DType>(x: Tensor<D>): Tensor<RealOf<D>> {
  return scope(() => real(factors('Svd', x, { compute_uv: false })[0]));
}
