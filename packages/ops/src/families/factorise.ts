// Cholesky, QR, eigenvalue and singular value decompositions. All compute in double precision, and round once.

import { linalg } from '@haft/compiler/internal';
import type { Dims } from '@haft/core';
import { isComplex } from '@haft/core/internal';
import {
  attr,
  type Dim,
  defineOp,
  type Handle,
  type OpBuilder,
  type Operand,
  requireMinRank,
  type Size,
} from '../define/index.js';
import {
  adjoint,
  cut,
  halveDiagonal,
  isTall,
  plusAdjoint,
  product,
  realPart,
  smallerSize,
  triangle,
} from '../gradients/matrices.js';
import { FACTORABLE, squareShape } from './solve.js';

/** A matrix that is not positive definite gives NaN. */
export const Cholesky = defineOp('Cholesky', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(FACTORABLE) },
  shapes: ({ input }) => [squareShape(input)],
  lower: (p, { input }) => [p.cast(linalg.cholesky(p, input), input.dtype)],
  // The gradient is Hermitian, as the input is taken to be.
  gradient(g, { y, dy }) {
    const divide = (x: Handle): Handle => g.op('MatrixTriangularSolve', [y, x], { adjoint: true });
    const middle = halveDiagonal(g, triangle(g, product(g, y, dy, 'x'), 'lower'));
    return { input: g.mul(plusAdjoint(g, divide(adjoint(g, divide(middle)))), 0.5) };
  },
  gradientIgnoresInputs: true,
});

function proportions(input: Operand): { batch: Dims; rows: Dim; columns: Dim; smaller: Dim } {
  requireMinRank(input, 2);
  const [rows, columns] = input.shape.slice(-2);
  const smaller = rows === null || columns === null ? null : Math.min(rows, columns);
  return { batch: input.shape.slice(0, -2), rows, columns, smaller };
}

/**
 * The first `count` columns of a full basis, and their gradient. The other columns are arbitrary but for the space that
 * they span, so that is all that a gradient passes through.
 */
function thinBasis(g: OpBuilder, basis: Handle, byBasis: Handle, count: Size): [Handle, Handle] {
  const [[kept, rest], [byKept, byRest]] = [basis, byBasis].map((x) => cut(g, x, 'columns', count));
  return [kept, g.sub(byKept, product(g, rest, product(g, byRest, kept, 'x')))];
}

/** For a matrix of full rank with no more columns than rows. */
function tallQrGradient(g: OpBuilder, q: Handle, r: Handle, byQ: Handle, byR: Handle): Handle {
  const mixed = triangle(g, g.sub(product(g, byR, r, 'y'), product(g, q, byQ, 'x')), 'upper');
  const numerator = g.add(byQ, product(g, q, halveDiagonal(g, plusAdjoint(g, mixed))));
  return adjoint(g, g.op('MatrixTriangularSolve', [r, adjoint(g, numerator)], { lower: false }));
}

export const Qr = defineOp('Qr', {
  inputs: { input: 'T' },
  outputs: { q: 'T', r: 'T' },
  attrs: { full_matrices: attr.bool(false), T: attr.type(FACTORABLE) },
  shapes({ input }, { full_matrices }) {
    const { batch, rows, columns, smaller } = proportions(input);
    const width = full_matrices ? rows : smaller;
    return [
      [...batch, rows, width],
      [...batch, width, columns],
    ];
  },
  lower(p, { input }, { full_matrices }) {
    const { q, r } = linalg.qr(p, input, full_matrices);
    return [p.cast(q, input.dtype), p.cast(r, input.dtype)];
  },
  gradient(g, { inputs: { input }, outputs, attrs, upstream }) {
    const count = smallerSize(g, input);
    let [q, r] = outputs;
    let [byQ, byR] = g.orZeros(upstream, outputs);
    if (attrs.full_matrices) {
      [q, byQ] = thinBasis(g, q, byQ, count);
      [r, byR] = [r, byR].map((x) => cut(g, x, 'rows', count)[0]);
    }
    if (isTall(input)) return { input: tallQrGradient(g, q, r, byQ, byR) };
    // The leading square settles Q, and the columns after it are only multiplied by Qᴴ.
    const [[square], [bySquare, byRest], [, rest]] = [r, byR, input].map((x) => cut(g, x, 'columns', count));
    const leading = tallQrGradient(g, q, square, g.add(byQ, product(g, rest, byRest, 'y')), bySquare);
    return { input: g.op('ConcatV2', [leading, product(g, q, byRest), g.size(-1)]) };
  },
});

/** Divides element (i, j) by `values[j] - values[i]`. Equal values have no one pair of vectors, and give 0. */
function overGaps(g: OpBuilder, x: Handle, values: Handle): Handle {
  return g.op('DivNoNan', [x, g.sub(g.expandDims(values, -2), g.expandDims(values, -1))]);
}

export const SelfAdjointEigV2 = defineOp('SelfAdjointEigV2', {
  inputs: { input: 'T' },
  outputs: { e: 'T', v: 'T' },
  attrs: { compute_v: attr.bool(true), T: attr.type(FACTORABLE) },
  shapes({ input }, { compute_v }) {
    const shape = squareShape(input);
    return [shape.slice(0, -1), compute_v ? shape : []];
  },
  lower(p, { input }, { compute_v }) {
    const [e, v = p.zeros([], input.dtype)] = linalg.eigh(p, input, compute_v);
    p.check(p.isNan(e), 'the decomposition failed. Is every element finite?');
    return [p.cast(e, input.dtype), p.cast(v, input.dtype)];
  },
  gradient(g, { inputs: { input }, outputs, attrs, dy, upstream: [, byV] }) {
    const [e, v] = attrs.compute_v ? outputs : g.ops('SelfAdjointEigV2', [input]);
    let inner = g.op('MatrixDiag', [dy]);
    if (attrs.compute_v && byV) inner = g.add(inner, overGaps(g, product(g, v, byV, 'x'), e));
    // Only the lower triangle was read, so it takes the upper one's share too.
    const whole = product(g, v, product(g, inner, v, 'y'));
    return { input: halveDiagonal(g, triangle(g, plusAdjoint(g, whole), 'lower')) };
  },
});

/** What the singular vectors add to the gradient, given thin ones. */
function throughVectors(g: OpBuilder, s: Handle, [u, byU]: Handle[], [v, byV]: Handle[], tall?: boolean): Handle {
  const [alongRow, alongColumn] = [g.expandDims(s, -2), g.expandDims(s, -1)];
  const [inU, inV] = [product(g, u, byU, 'x'), product(g, v, byV, 'x')];
  const [turnU, turnV] = [inU, inV].map((x) => g.sub(x, adjoint(g, x)));
  const mixed = g.add(g.mul(turnU, alongRow), g.mul(alongColumn, turnV));
  let inner = g.op('DivNoNan', [overGaps(g, mixed, s), g.add(alongRow, alongColumn)]);
  if (isComplex(s.dtype)) {
    const phases = g.op('DivNoNan', [g.op('MatrixDiagPart', [turnU]), g.mul(s, 2)]);
    inner = g.op('MatrixSetDiag', [inner, phases]);
  }
  // A basis that is not square can also turn out of its own span.
  const outward = (basis: Handle, by: Handle, within: Handle): Handle =>
    g.op('DivNoNan', [g.sub(by, product(g, basis, within)), alongRow]);
  const left = tall === false ? product(g, u, inner) : g.add(product(g, u, inner), outward(u, byU, inU));
  const gradient = product(g, left, v, 'y');
  return tall === true ? gradient : g.add(gradient, product(g, u, outward(v, byV, inV), 'y'));
}

/** A matrix that is not finite gives NaN. */
export const Svd = defineOp('Svd', {
  inputs: { input: 'T' },
  outputs: { s: 'T', u: 'T', v: 'T' },
  attrs: { compute_uv: attr.bool(true), full_matrices: attr.bool(false), T: attr.type(FACTORABLE) },
  shapes({ input }, { compute_uv, full_matrices }) {
    const { batch, rows, columns, smaller } = proportions(input);
    const basis = (size: Dim): Dims => (compute_uv ? [...batch, size, full_matrices ? size : smaller] : []);
    return [[...batch, smaller], basis(rows), basis(columns)];
  },
  lower(p, { input }, { compute_uv, full_matrices }) {
    const [s, u = p.zeros([], input.dtype), v = u] = linalg.svd(p, input, compute_uv, full_matrices);
    return [s, u, v].map((each) => p.cast(each, input.dtype));
  },
  gradient(g, { inputs: { input }, outputs, attrs, dy, upstream }) {
    const throughValues = (u: Handle, v: Handle): Handle =>
      product(g, g.mul(u, g.expandDims(realPart(g, dy), -2)), v, 'y');
    if (!attrs.compute_uv) {
      const [, u, v] = g.ops('Svd', [input]);
      return { input: throughValues(u, v) };
    }
    const [left, right] = [1, 2].map((index) => {
      const [basis, byBasis] = [outputs[index], upstream[index] ?? g.zerosLike(outputs[index])];
      return attrs.full_matrices ? thinBasis(g, basis, byBasis, smallerSize(g, input)) : [basis, byBasis];
    });
    const gradient = throughValues(left[0], right[0]);
    if (upstream[1] === null && upstream[2] === null) return { input: gradient };
    return { input: g.add(gradient, throughVectors(g, outputs[0], left, right, isTall(input))) };
  },
});
