// StableHLO has Cholesky and triangular solves. LU and QR are loops, so that no module needs a custom call.

import type { Value } from '../text/block.js';
import type { Hlo } from '../text/hlo.js';
import {
  COLUMNS,
  compareRowToColumn,
  dot,
  identityLike,
  indicesOf,
  joinParts,
  lineAt,
  norm,
  ROWS,
  realPart,
  withLine,
} from './matrices.js';
import { argReduce } from './reduce.js';
import type { Translations } from './translation.js';

/** Gaussian elimination with partial pivoting. Gives L and U in one matrix, the order of the rows, and its sign. */
function eliminate(h: Hlo, matrix: Value): Value[] {
  const [batch, n] = matrix.shape;
  const initial = [matrix, h.iota([batch, n, 1], ROWS), h.full({ dtype: 'int32', shape: [batch, 1, 1] }, 1)];
  return h.repeat(n, initial, (g, j, [a, order, sign]) => {
    const [rows, columns] = [indicesOf(g, a, ROWS), indicesOf(g, a, COLUMNS)];
    const candidates = g.select(g.compare(rows, 'GE', j), g.unary('abs', lineAt(g, a, COLUMNS, j)), -1);
    const pivot = argReduce(g, 'max', candidates, ROWS, 'int32');
    const isPivot = g.compare(rows, 'EQ', pivot);
    const swap = (x: Value): Value => {
      const pivotRow = g.reduce('add', g.select(isPivot, x, 0), ROWS);
      return withLine(g, g.select(isPivot, lineAt(g, x, ROWS, j), x), ROWS, j, pivotRow);
    };
    const swapped = swap(a);
    const row = lineAt(g, swapped, ROWS, j);
    const head = lineAt(g, row, COLUMNS, j);
    const factors = g.div(lineAt(g, swapped, COLUMNS, j), head);
    const reduced = g.select(g.compare(columns, 'GT', j), g.sub(swapped, g.mul(factors, row)), swapped);
    const stored = g.select(g.compare(columns, 'EQ', j), factors, reduced);
    const changes = g.and(g.compare(rows, 'GT', j), g.compare(head, 'NE', 0));
    const flipped = g.select(g.compare(pivot, 'EQ', j), sign, g.unary('negate', sign));
    return [g.select(changes, stored, swapped), swap(order), flipped];
  });
}

function reflect(h: Hlo, x: Value, axis: Value, weight: Value): Value {
  return h.sub(x, h.mul(axis, h.mul(weight, dot(h, axis, x))));
}

/** Householder's method, with LAPACK's signs. Gives the first `width` columns of Q, and as many rows of R. */
export function triangulate(h: Hlo, matrix: Value, width: number): [q: Value, r: Value] {
  const { dtype } = matrix;
  const [batch, m, n] = matrix.shape;
  const steps = Math.min(m, n);
  const initial = [matrix, ...[m, 1].map((rows) => h.full({ dtype, shape: [batch, rows, steps] }, 0))];
  const [r, axes, weights] = h.repeat(steps, initial, (g, j, [a, earlierAxes, earlierWeights]) => {
    const rows = indicesOf(g, a, ROWS);
    const column = g.select(g.compare(rows, 'GE', j), lineAt(g, a, COLUMNS, j), 0);
    const [head, length] = [lineAt(g, column, ROWS, j), norm(g, column)];
    const tail = g.select(g.compare(rows, 'GT', j), column, 0);
    const isReal = g.compare(head, 'EQ', g.conj(head));
    const isDone = g.and(isReal, g.compare(norm(g, tail), 'EQ', 0));
    const signed = g.select(g.compare(realPart(g, head), 'GE', 0), g.unary('negate', length), length);
    const diagonal = g.convert(signed, dtype);
    const axis = g.select(isDone, 0, g.select(g.compare(rows, 'EQ', j), 1, g.div(tail, g.sub(head, diagonal))));
    const weight = g.select(isDone, 0, g.div(g.sub(diagonal, head), diagonal));
    return [
      reflect(g, a, axis, g.conj(weight)),
      withLine(g, earlierAxes, COLUMNS, j, axis),
      withLine(g, earlierWeights, COLUMNS, j, weight),
    ];
  });
  const identity = identityLike(h, h.full({ dtype, shape: [batch, m, width] }, 0));
  const [q] = h.repeat(steps, [identity], (g, done, [basis]) => {
    const j = g.sub(steps - 1, done);
    return [reflect(g, basis, lineAt(g, axes, COLUMNS, j), lineAt(g, weights, COLUMNS, j))];
  });
  const top = h.slice(r, [0, 0, 0], [batch, width, n]);
  return [q, h.select(compareRowToColumn(h, top, 'LE'), top, 0)];
}

export const FACTORISATIONS: Translations<'cholesky' | 'triangularSolve' | 'lu' | 'qr'> = {
  cholesky(h, [a]) {
    const factor = h.op('cholesky', [a], a, { lower: 'true' });
    return joinParts(h, [h.select(compareRowToColumn(h, a, 'GE'), factor, 0)], a);
  },

  triangularSolve(h, [a, b]) {
    const transpose_a = '#stablehlo<transpose NO_TRANSPOSE>';
    const attributes = { left_side: 'true', lower: 'true', unit_diagonal: 'false', transpose_a };
    return joinParts(h, [h.op('triangular_solve', [a, b], b, attributes)], a);
  },

  lu: (h, [a]) => joinParts(h, eliminate(h, a), a),

  qr(h, [a], { params }) {
    const [, m, n] = a.shape;
    return joinParts(h, triangulate(h, a, params.full ? m : Math.min(m, n)), a);
  },
};
