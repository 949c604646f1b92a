// Eigenvalues and singular values, both by one-sided Jacobi rotations.

import type { Value } from '../text/block.js';
import { type Hlo, scalarOf } from '../text/hlo.js';
import { triangulate } from './factorise.js';
import {
  COLUMNS,
  compareRowToColumn,
  dot,
  identityLike,
  joinParts,
  lineAt,
  norm,
  ROWS,
  realPart,
  withLine,
} from './matrices.js';
import { matmul } from './products.js';
import { sortBy } from './reduce.js';
import type { Translations } from './translation.js';

/** Convergence is quadratic, and takes about ten. */
const MAX_SWEEPS = 60;

/** Makes the top halves of the columns `i` and `j` orthogonal, and says whether any matrix needed that. */
function rotate(h: Hlo, stacked: Value, i: Value, j: Value): [Value, Value] {
  const [batch, , n] = stacked.shape;
  const [x, y] = [i, j].map((index) => lineAt(h, stacked, COLUMNS, index));
  const [u, v] = [x, y].map((column) => h.slice(column, [0, 0, 0], [batch, n, 1]));
  const [uu, vv] = [u, v].map((column) => realPart(h, dot(h, column, column)));
  const uv = dot(h, u, v);
  const [overlap, lengths] = [h.unary('abs', uv), h.unary('sqrt', h.mul(uu, vv))];
  const tolerance = h.mul(lengths, Number.EPSILON * Math.sqrt(n));
  const isNeeded = h.and(h.compare(overlap, 'GT', tolerance), h.compare(lengths, 'GT', 0));
  const doubled = h.binary('atan2', h.div(h.mul(overlap, 2), h.sub(vv, uu)), 1);
  const angle = h.select(isNeeded, h.mul(doubled, 0.5), 0);
  const cosine = h.convert(h.unary('cosine', angle), x.dtype);
  const sine = h.mul(uv, h.convert(h.select(isNeeded, h.div(h.unary('sine', angle), overlap), 0), x.dtype));
  const first = withLine(h, stacked, COLUMNS, i, h.sub(h.mul(cosine, x), h.mul(h.conj(sine), y)));
  const both = withLine(h, first, COLUMNS, j, h.add(h.mul(sine, x), h.mul(cosine, y)));
  return [both, h.reshape(h.reduce('max', isNeeded, 0), [])];
}

/** Rotates pairs of columns until all are orthogonal. Gives them, and the unitary matrix that does that. */
function orthogonalise(h: Hlo, a: Value): Value[] {
  const n = a.shape[COLUMNS];
  const initial = [h.full(scalarOf('int32'), 0), h.concat([a, identityLike(h, a)], ROWS), h.full(scalarOf('bool'), 1)];
  const rotateAll = (g: Hlo, j: Value, state: Value[]): Value[] =>
    g.repeat(j, state, (f, i, [columns, hasChanged]) => {
      const [rotated, wasNeeded] = rotate(f, columns, i, j);
      return [rotated, f.or(hasChanged, wasNeeded)];
    });
  const [, stacked] = h.loop(
    initial,
    (g, [sweep, , hasChanged]) => g.and(hasChanged, g.compare(sweep, 'LT', MAX_SWEEPS)),
    (g, [sweep, columns]) => [g.add(sweep, 1), ...g.repeat(n, [columns, g.full(scalarOf('bool'), 0)], rotateAll)],
  );
  return [0, n].map((start) => h.slice(stacked, [0, start, 0], a.shape));
}

/** The matrices at a norm of 1, whose squares stay in range, and what they were divided by. */
function normalised(h: Hlo, a: Value): [Value, Value] {
  const [batch, n] = a.shape;
  const length = norm(h, h.reshape(a, [batch, n * n, 1]));
  const scale = h.select(h.compare(length, 'EQ', 0), 1, length);
  return [h.div(a, h.convert(scale, a.dtype)), scale];
}

/** Puts the values, and the columns of each matrix, in the order of the values. */
function sorted(h: Hlo, values: Value, matrices: readonly Value[], descending: boolean): Value[] {
  const keys = h.broadcast(values, matrices[0].shape);
  return [...sortBy(h, values, [values], descending), ...sortBy(h, keys, matrices, descending)];
}

/** All is NaN unless the matrix was finite. */
function joinIfFinite(h: Hlo, parts: readonly Value[], a: Value, scale: Value): Value {
  return h.select(h.compare(h.reshape(scale, [a.shape[0], 1]), 'LT', Infinity), joinParts(h, parts, a), NaN);
}

export const SPECTRAL: Translations<'eigh' | 'svd'> = {
  eigh(h, [lower], { params }) {
    const mirrored = h.select(compareRowToColumn(h, lower, 'GT'), lower, h.conj(h.transpose(lower, [0, 2, 1])));
    const hermitian = h.select(
      compareRowToColumn(h, lower, 'EQ'),
      h.convert(realPart(h, lower), lower.dtype),
      mirrored,
    );
    const [a, scale] = normalised(h, hermitian);
    // Once a shift has made the matrix positive definite, its singular vectors are its eigenvectors.
    const [, basis] = orthogonalise(h, h.add(a, h.mul(identityLike(h, a), 1.5)));
    const quotients = realPart(h, h.div(dot(h, basis, matmul(h, a, basis)), dot(h, basis, basis)));
    const parts = sorted(h, h.mul(quotients, scale), [basis], false);
    return joinIfFinite(h, parts.slice(0, params.vectors ? 2 : 1), a, scale);
  },

  svd(h, [given], { params }) {
    const [a, scale] = normalised(h, given);
    const rotated = orthogonalise(h, a);
    const [values, columns, right] = sorted(h, h.mul(norm(h, rotated[0]), scale), rotated, true);
    if (!params.vectors) return joinIfFinite(h, [values], a, scale);
    // Dividing by the lengths would fail on a zero column. QR also completes the basis.
    const [q, r] = triangulate(h, columns, a.shape[ROWS]);
    const diagonal = h.reduce('add', h.select(compareRowToColumn(h, r, 'EQ'), realPart(h, r), 0), ROWS);
    const left = h.select(h.compare(diagonal, 'LT', 0), h.unary('negate', q), q);
    return joinIfFinite(h, [values, left, right], a, scale);
  },
};
