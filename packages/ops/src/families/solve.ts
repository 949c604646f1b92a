// Linear systems, inverses and determinants. All compute in double precision, and round once.

import { linalg } from '@haft/compiler/internal';
import type { Dims, DType } from '@haft/core';
import { isComplex, realDType } from '@haft/core/internal';
import {
  attr,
  broadcastDims,
  COMPLEX,
  defineOp,
  type Handle,
  INEXACT,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type OpBuilder,
  type Operand,
  requireMinRank,
  requireRank,
} from '../define/index.js';
import { adjoint, isTall, product, realPart, triangle } from '../gradients/matrices.js';

export const FACTORABLE: readonly DType[] = ['float16', 'float32', 'float64', ...COMPLEX];

export function squareShape(matrix: Operand): Dims {
  requireMinRank(matrix, 2);
  const [rows, columns] = matrix.shape.slice(-2);
  const size = mergeDim(rows, columns, `${matrix.name} must be square, but its numbers of rows and columns`);
  return [...matrix.shape.slice(0, -2), size, size];
}

function solutionShape(matrix: Dims, rhs: Operand, joinBatches: typeof mergeDims): Dims {
  requireMinRank(rhs, 2);
  const [[rows, unknowns], [given, count]] = [matrix.slice(-2), rhs.shape.slice(-2)];
  mergeDim(rows, given, 'the numbers of rows of matrix and rhs');
  return [...joinBatches(matrix.slice(0, -2), rhs.shape.slice(0, -2), 'the batch shapes'), unknowns, count];
}

function invertibleLu(p: Lowering, matrix: Node): ReturnType<typeof linalg.lu> {
  const lu = linalg.lu(p, matrix);
  const pivots = p.abs(linalg.diagonal(p, lu.factors));
  p.check(p.equal(pivots, 0), 'the matrix is not invertible.');
  // As in TensorFlow, a NaN further on only spreads to the result.
  const last = pivots.shape.length - 1;
  p.check(p.isNan(p.sliceAxis(pivots, last, 0, Math.min(1, pivots.shape[last]))), 'the matrix is not invertible.');
  return lu;
}

function solve(p: Lowering, matrix: Node, rhs: Node, isAdjoint: boolean): Node {
  const { factors, order } = invertibleLu(p, isAdjoint ? linalg.adjoint(p, matrix) : matrix);
  const rowAxis = rhs.shape.length - 2;
  const unitLower = p.select(p.equal(linalg.diagonalNumbers(p, factors.shape), 0), 1, factors);
  const halfway = linalg.triangularSolve(p, unitLower, p.gather(rhs, order, rowAxis, rowAxis), 'lower');
  return p.cast(linalg.triangularSolve(p, factors, halfway, 'upper'), rhs.dtype);
}

/** The gradient by the matrix, from the solution and the gradient by the right-hand side. */
function byMatrix(g: OpBuilder, x: Handle, byRhs: Handle, isAdjoint: boolean): Handle {
  return g.neg(isAdjoint ? product(g, x, byRhs, 'y') : product(g, byRhs, x, 'y'));
}

export const MatrixSolve = defineOp('MatrixSolve', {
  inputs: { matrix: 'T', rhs: 'T' },
  outputs: { output: 'T' },
  attrs: { adjoint: attr.bool(false), T: attr.type(FACTORABLE) },
  shapes: ({ matrix, rhs }) => [solutionShape(squareShape(matrix), rhs, mergeDims)],
  lower: (p, { matrix, rhs }, attrs) => [solve(p, matrix, rhs, attrs.adjoint)],
  gradient(g, { inputs: { matrix }, attrs, y, dy }) {
    const rhs = g.op('MatrixSolve', [matrix, dy], { adjoint: !attrs.adjoint });
    return { matrix: () => byMatrix(g, y, rhs, attrs.adjoint), rhs };
  },
});

export const MatrixInverse = defineOp('MatrixInverse', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { adjoint: attr.bool(false), T: attr.type(FACTORABLE) },
  shapes: ({ input }) => [squareShape(input)],
  lower: (p, { input }, attrs) => [solve(p, input, linalg.identity(p, input.shape, input.dtype), attrs.adjoint)],
  gradient: (g, { attrs, y, dy }) => ({ input: byMatrix(g, y, product(g, y, dy, 'x'), attrs.adjoint) }),
  gradientIgnoresInputs: true,
});

/** A zero on the diagonal gives infinities or NaN. */
export const MatrixTriangularSolve = defineOp('MatrixTriangularSolve', {
  inputs: { matrix: 'T', rhs: 'T' },
  outputs: { output: 'T' },
  attrs: { lower: attr.bool(true), adjoint: attr.bool(false), T: attr.type(INEXACT) },
  shapes: ({ matrix, rhs }) => [solutionShape(squareShape(matrix), rhs, broadcastDims)],
  lower(p, { matrix, rhs }, attrs) {
    const system = attrs.adjoint ? linalg.adjoint(p, matrix) : matrix;
    return [
      p.cast(linalg.triangularSolve(p, system, rhs, attrs.lower === attrs.adjoint ? 'upper' : 'lower'), rhs.dtype),
    ];
  },
  gradient(g, { inputs: { matrix, rhs }, attrs, y, dy }) {
    const byRhs = g.op('MatrixTriangularSolve', [matrix, dy], { lower: attrs.lower, adjoint: !attrs.adjoint });
    const side = attrs.lower ? 'lower' : 'upper';
    return {
      matrix: () => g.sumTo(triangle(g, byMatrix(g, y, byRhs, attrs.adjoint), side), matrix),
      rhs: () => g.sumTo(byRhs, rhs),
    };
  },
});

export const Lu = defineOp('Lu', {
  inputs: { input: 'T' },
  outputs: { lu: 'T', p: 'output_idx_type' },
  attrs: { T: attr.type(FACTORABLE), output_idx_type: attr.index('int32') },
  shapes: ({ input }) => [squareShape(input), squareShape(input).slice(0, -1)],
  lower(p, { input }, { output_idx_type }) {
    const { factors, order } = invertibleLu(p, input);
    return [p.cast(factors, input.dtype), p.cast(order, output_idx_type)];
  },
});

/** The determinant's sign, and the logarithm of its size, so that no partial product overflows. */
function logDeterminant(p: Lowering, matrix: Node): [Node, Node] {
  const { factors, sign } = linalg.lu(p, matrix);
  const pivots = linalg.diagonal(p, factors);
  const sizes = p.abs(pivots);
  const directions = p.select(p.equal(sizes, 0), 0, p.div(pivots, p.cast(sizes, pivots.dtype)));
  const axes = [pivots.shape.length - 1];
  return [p.mul(sign, p.reduce('mul', directions, axes)), p.sum(p.log(sizes), axes)];
}

/** The gradient of the determinant's logarithm, times a weight for each matrix. */
function weightedInverse(g: OpBuilder, matrix: Handle, weight: Handle): Handle {
  return g.mul(g.expandDims(g.expandDims(weight, -1), -1), g.op('MatrixInverse', [matrix], { adjoint: true }));
}

export const MatrixDeterminant = defineOp('MatrixDeterminant', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(FACTORABLE) },
  shapes: ({ input }) => [squareShape(input).slice(0, -2)],
  lower(p, { input }) {
    const [sign, logarithm] = logDeterminant(p, input);
    return [p.cast(p.mul(sign, p.cast(p.exp(logarithm), sign.dtype)), input.dtype)];
  },
  gradient: (g, { inputs: { input }, y, dy }) => ({ input: weightedInverse(g, input, g.mul(dy, g.conj(y))) }),
});

export const LogMatrixDeterminant = defineOp('LogMatrixDeterminant', {
  inputs: { input: 'T' },
  outputs: { sign: 'T', log_abs_determinant: 'T' },
  attrs: { T: attr.type(FACTORABLE) },
  shapes: ({ input }) => [squareShape(input).slice(0, -2), input.shape.slice(0, -2)],
  lower: (p, { input }) => logDeterminant(p, input).map((each) => p.cast(each, input.dtype)),
  gradient(g, { inputs: { input }, outputs, upstream }) {
    const [bySign, byLogarithm] = g.orZeros(upstream, outputs);
    if (!isComplex(input.dtype)) return { input: weightedInverse(g, input, byLogarithm) };
    // A complex sign turns with the imaginary part of the logarithm.
    const turn = g.mul(bySign, g.conj(outputs[0]));
    return { input: weightedInverse(g, input, g.add(realPart(g, g.sub(byLogarithm, turn)), turn)) };
  },
});

/** Solves the smaller of the two systems of normal equations. */
function solveNormal(p: Lowering, a: Node, b: Node, regularizer: Node): Node {
  const [rows, columns] = a.shape.slice(-2);
  const flipped = linalg.adjoint(p, a);
  const gram = rows >= columns ? p.matmul(flipped, a) : p.matmul(a, flipped);
  const ridge = p.mul(linalg.identity(p, gram.shape, a.dtype), p.cast(regularizer, a.dtype));
  const factor = linalg.cholesky(p, p.add(gram, ridge));
  const advice = 'Set fast to false, or raise l2_regularizer.';
  p.check(p.isNan(linalg.diagonal(p, factor)), `the matrix is not of full rank, or not finite. ${advice}`);
  const divide = (x: Node): Node =>
    linalg.triangularSolve(p, linalg.adjoint(p, factor), linalg.triangularSolve(p, factor, x, 'lower'), 'upper');
  return rows >= columns ? divide(p.matmul(flipped, b)) : p.matmul(flipped, divide(b));
}

/** The shortest solution. Singular values within rounding, at relative `precision`, count as zero. */
function solveBySvd(p: Lowering, a: Node, b: Node, precision: number): Node {
  const [values, u, v] = linalg.svd(p, a, true);
  const s = p.reshape(p.real(values), [...values.shape, 1]);
  const cutoff = p.mul(p.reduce('max', s, [s.shape.length - 2], true), precision * Math.max(...a.shape.slice(-2)));
  const inverted = p.cast(p.select(p.lessEqual(s, cutoff), 0, p.div(1, s)), a.dtype);
  return p.matmul(v, p.mul(inverted, p.matmul(linalg.adjoint(p, u), b)));
}

/** `(gram + regularizer I)⁻¹ rhs`. */
function solveRidge(g: OpBuilder, gram: Handle, regularizer: Handle, rhs: Handle): Handle {
  const diagonal = g.add(g.op('MatrixDiagPart', [gram]), g.cast(regularizer, gram.dtype));
  return g.op('MatrixSolve', [g.op('MatrixSetDiag', [gram, diagonal]), rhs]);
}

/** Least squares. Only the `fast` way uses the regularizer, and only the other copes with a deficient rank. */
export const MatrixSolveLs = defineOp('MatrixSolveLs', {
  inputs: { matrix: 'T', rhs: 'T', l2_regularizer: 'float64' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(FACTORABLE), fast: attr.bool(true) },
  shapes({ matrix, rhs, l2_regularizer }) {
    requireMinRank(matrix, 2);
    requireRank(l2_regularizer, 0);
    return [solutionShape(matrix.shape, rhs, mergeDims)];
  },
  lower(p, { matrix, rhs, l2_regularizer }, { fast }) {
    p.check(p.not(p.greaterEqual(l2_regularizer, 0)), 'l2_regularizer must be 0 or more.');
    const [a, b] = [matrix, rhs].map((x) => linalg.toDouble(p, x));
    const precision = realDType(rhs.dtype) === 'float64' ? 2 ** -52 : 2 ** -23;
    return [p.cast(fast ? solveNormal(p, a, b, l2_regularizer) : solveBySvd(p, a, b, precision), rhs.dtype)];
  },
  gradient(g, { inputs: { matrix: a, rhs: b, l2_regularizer }, attrs: { fast }, y: x, dy }) {
    const fit = (matrix: Handle, rhs: Handle): Handle => g.op('MatrixSolveLs', [matrix, rhs, l2_regularizer], { fast });
    const byRhs = fit(adjoint(g, a), dy);
    const residual = (): Handle => g.sub(b, product(g, a, x));
    const unreached = (): Handle => g.sub(dy, product(g, a, byRhs, 'x'));
    const ifTall = (ridge: Handle): Handle =>
      product(g, residual(), solveRidge(g, product(g, a, a, 'x'), ridge, dy), 'y');
    const ifWide = (ridge: Handle): Handle =>
      product(g, solveRidge(g, product(g, a, a, 'y'), ridge, b), unreached(), 'y');
    const correction = (): Handle => {
      if (!fast) {
        return g.add(product(g, residual(), fit(a, byRhs), 'y'), product(g, fit(adjoint(g, a), x), unreached(), 'y'));
      }
      if (isTall(a) !== undefined) return (isTall(a) ? ifTall : ifWide)(l2_regularizer);
      // Both are computed. The one that is not wanted gets a ridge that keeps it from being singular.
      const tall = g.binary('GreaterEqual', g.size(g.dim(a, -2)), g.dim(a, -1));
      const safe = g.add(g.cast(g.sum(g.mul(a, g.conj(a)), g.range(g.rank(a))), 'float64'), 1);
      return g.select(tall, ifTall(g.select(tall, l2_regularizer, safe)), ifWide(g.select(tall, safe, l2_regularizer)));
    };
    return { matrix: () => g.add(byMatrix(g, x, byRhs, false), correction()), rhs: byRhs };
  },
});
