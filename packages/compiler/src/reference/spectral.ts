// Eigenvalues and singular values, both by one-sided Jacobi rotations.

import type { HostTensor } from '@haft/core';
import type { NodeOf } from '../program.js';
import { triangulate } from './factorise.js';
import {
  abs,
  add,
  type Complex,
  conj,
  div,
  dot,
  forEachMatrix,
  identity,
  type Matrix,
  mul,
  norm,
  real,
  sub,
  tabulate,
  transpose,
  type Vector,
} from './matrices.js';

/** Convergence is quadratic, and takes about ten. */
const MAX_SWEEPS = 60;

function rotate(x: Vector, y: Vector, cosine: Complex, sine: Complex): void {
  for (const [i, first] of x.entries()) {
    x[i] = sub(mul(cosine, first), mul(conj(sine), y[i]));
    y[i] = add(mul(sine, first), mul(cosine, y[i]));
  }
}

/** Rotates pairs of columns until all are orthogonal. Returns the columns of the unitary matrix that does that. */
function orthogonalise(columns: Matrix): Matrix {
  const basis = identity(columns.length);
  const tolerance = Number.EPSILON * Math.sqrt(columns.length);
  for (let sweep = 0, isDone = false; sweep < MAX_SWEEPS && !isDone; sweep++) {
    isDone = true;
    for (const [j, y] of columns.entries()) {
      for (const [i, x] of columns.slice(0, j).entries()) {
        const [xx, yy, xy] = [dot(x, x).re, dot(y, y).re, dot(x, y)];
        if (xx * yy === 0 || abs(xy) <= tolerance * Math.sqrt(xx * yy)) continue;
        isDone = false;
        const angle = Math.atan((2 * abs(xy)) / (yy - xx)) / 2;
        const [cosine, sine] = [real(Math.cos(angle)), mul(div(xy, real(abs(xy))), real(Math.sin(angle)))];
        rotate(x, y, cosine, sine);
        rotate(basis[i], basis[j], cosine, sine);
      }
    }
  }
  return basis;
}

function orderBy(keys: readonly number[]): number[] {
  return [...keys.keys()].sort((a, b) => keys[a] - keys[b]);
}

/** The matrix's columns at a norm of at most 1, whose squares stay in range, or undefined unless it is finite. */
function scaledColumns(a: Matrix): { columns: Matrix; scale: number } | undefined {
  const length = norm(a.flat());
  if (!Number.isFinite(length)) return undefined;
  const scale = length === 0 ? 1 : 2 ** Math.min(Math.ceil(Math.log2(length)), 1023);
  return { columns: tabulate(a.length, a.length, (j, i) => div(a[i][j], real(scale))), scale };
}

function failure(result: HostTensor): Matrix {
  return tabulate(1, result.shape[1], () => real(NaN));
}

export function eigh({ params }: NodeOf<'eigh'>, operands: readonly HostTensor[], result: HostTensor): void {
  forEachMatrix(operands, result, (lower) => {
    const n = lower.length;
    const a = tabulate(n, n, (i, j) => (i === j ? real(lower[i][i].re) : i > j ? lower[i][j] : conj(lower[j][i])));
    const scaled = scaledColumns(a);
    if (scaled === undefined) return failure(result);
    // Once a shift has made the matrix positive definite, its singular vectors are its eigenvectors.
    const basis = orthogonalise(scaled.columns.map((column, j) => column.with(j, add(column[j], real(1.5)))));
    const timesMatrix = (x: Vector): Vector => scaled.columns.map((column) => dot(column, x));
    const values = basis.map((x) => (dot(x, timesMatrix(x)).re / dot(x, x).re) * scaled.scale);
    const order = orderBy(values);
    return [order.map((k) => real(values[k])), ...(params.vectors ? transpose(order.map((k) => basis[k])) : [])];
  });
}

export function svd({ params }: NodeOf<'svd'>, operands: readonly HostTensor[], result: HostTensor): void {
  forEachMatrix(operands, result, (a) => {
    const scaled = scaledColumns(a);
    if (scaled === undefined) return failure(result);
    const right = orthogonalise(scaled.columns);
    const order = orderBy(scaled.columns.map((column) => -norm(column)));
    const columns = order.map((k) => scaled.columns[k]);
    const values = columns.map((column) => real(norm(column) * scaled.scale));
    if (!params.vectors) return [values];
    // Dividing by the lengths would fail on a zero column. QR also completes the basis.
    const left = triangulate(columns, a.length).map((x, j) =>
      columns[j][j].re < 0 ? x.map((each) => mul(each, real(-1))) : x,
    );
    return [values, ...transpose(left), ...transpose(order.map((k) => right[k]))];
  });
}
