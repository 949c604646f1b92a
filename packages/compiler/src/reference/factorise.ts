// The factorisations that end after a fixed number of steps.

import type { HostTensor } from '@haft/core';
import type { NodeOf } from '../program.js';
import {
  abs,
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
  subtractMultiple,
  tabulate,
  transpose,
  type Vector,
} from './matrices.js';

export function cholesky(_: NodeOf<'cholesky'>, operands: readonly HostTensor[], result: HostTensor): void {
  forEachMatrix(operands, result, (a) => {
    const n = a.length;
    const lower = tabulate(n, n, () => real(0));
    for (let j = 0; j < n; j++) {
      const known = lower[j].slice(0, j);
      const square = a[j][j].re - dot(known, known).re;
      if (!(square > 0)) return tabulate(n, n, (row, column) => real(column > row ? 0 : NaN));
      lower[j][j] = real(Math.sqrt(square));
      for (let i = j + 1; i < n; i++) lower[i][j] = div(sub(a[i][j], dot(known, lower[i])), lower[j][j]);
    }
    return lower;
  });
}

export function lu(_: NodeOf<'lu'>, operands: readonly HostTensor[], result: HostTensor): void {
  forEachMatrix(operands, result, (a) => {
    const order = a.map((_, row) => real(row));
    let sign = 1;
    for (let j = 0; j < a.length; j++) {
      let pivot = j;
      for (let i = j + 1; i < a.length; i++) {
        if (abs(a[i][j]) > abs(a[pivot][j])) pivot = i;
      }
      if (abs(a[pivot][j]) === 0) continue;
      if (pivot !== j) sign = -sign;
      [a[j], a[pivot]] = [a[pivot], a[j]];
      [order[j], order[pivot]] = [order[pivot], order[j]];
      for (const row of a.slice(j + 1)) {
        row[j] = div(row[j], a[j][j]);
        subtractMultiple(row, row[j], a[j], j + 1);
      }
    }
    return [...a, order, [real(sign)]];
  });
}

export function triangularSolve(
  _: NodeOf<'triangularSolve'>,
  operands: readonly HostTensor[],
  result: HostTensor,
): void {
  forEachMatrix(operands, result, (a, x) => {
    for (let i = 0; i < a.length; i++) {
      for (let j = 0; j < i; j++) subtractMultiple(x[i], a[i][j], x[j]);
      x[i] = x[i].map((each) => div(each, a[i][i]));
    }
    return x;
  });
}

/** Householder's method, in place: `columns` become those of R. Returns the first `width` columns of Q. */
export function triangulate(columns: Matrix, width: number): Matrix {
  const m = columns[0].length;
  const inverses: ((x: Vector) => void)[] = [];
  for (let j = 0; j < Math.min(m, columns.length); j++) {
    const column = columns[j];
    const head = column[j];
    if (head.im === 0 && norm(column.slice(j + 1)) === 0) continue;
    const diagonal = real(norm(column.slice(j)) * (head.re >= 0 ? -1 : 1));
    const axis = column.map((each, i) => (i > j ? div(each, sub(head, diagonal)) : real(i === j ? 1 : 0)));
    const weight = div(sub(diagonal, head), diagonal);
    for (const x of columns.slice(j + 1)) subtractMultiple(x, mul(conj(weight), dot(axis, x)), axis, j);
    column.fill(real(0), j)[j] = diagonal;
    inverses.unshift((x) => subtractMultiple(x, mul(weight, dot(axis, x)), axis, j));
  }
  const basis = identity(width, m);
  for (const undo of inverses) basis.forEach(undo);
  return basis;
}

export function qr({ params }: NodeOf<'qr'>, operands: readonly HostTensor[], result: HostTensor): void {
  const [, m, n] = operands[0].shape;
  const width = params.full ? m : Math.min(m, n);
  forEachMatrix(operands, result, (a) => {
    const columns = transpose(a);
    const basis = triangulate(columns, width);
    return [...transpose(basis), ...transpose(columns).slice(0, width)];
  });
}
