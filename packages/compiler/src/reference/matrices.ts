// Small matrices of complex numbers, in which the factorisations are written once for both of their dtypes.

import type { HostTensor } from '@haft/core';
import { isComplex } from '@haft/core/internal';

export interface Complex {
  readonly re: number;
  readonly im: number;
}

export type Vector = Complex[];
/** A list of rows, unless its name says columns. */
export type Matrix = Vector[];

export function real(re: number): Complex {
  return { re, im: 0 };
}

export function conj({ re, im }: Complex): Complex {
  return { re, im: -im };
}

export function abs({ re, im }: Complex): number {
  return im === 0 ? Math.abs(re) : Math.hypot(re, im);
}

export function add(a: Complex, b: Complex): Complex {
  return { re: a.re + b.re, im: a.im + b.im };
}

export function sub(a: Complex, b: Complex): Complex {
  return { re: a.re - b.re, im: a.im - b.im };
}

/** Reals stay real, even where they are infinite. */
export function mul(a: Complex, b: Complex): Complex {
  if (a.im === 0 && b.im === 0) return real(a.re * b.re);
  return { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re };
}

export function div(a: Complex, b: Complex): Complex {
  if (b.im === 0) return { re: a.re / b.re, im: a.im === 0 ? 0 : a.im / b.re };
  const length = real(abs(b));
  return div(mul(a, conj(div(b, length))), length);
}

/** Conjugates `a`. */
export function dot(a: Vector, b: Vector): Complex {
  return a.reduce((total, each, i) => add(total, mul(conj(each), b[i])), real(0));
}

export function norm(x: Vector): number {
  return x.reduce((length, each) => Math.hypot(length, abs(each)), 0);
}

/** Subtracts `factor` times `x` from `target`, from position `start` on. */
export function subtractMultiple(target: Vector, factor: Complex, x: Vector, start = 0): void {
  for (let i = start; i < target.length; i++) target[i] = sub(target[i], mul(factor, x[i]));
}

export function tabulate(rows: number, columns: number, element: (i: number, j: number) => Complex): Matrix {
  return Array.from({ length: rows }, (_, i) => Array.from({ length: columns }, (_, j) => element(i, j)));
}

export function identity(rows: number, columns = rows): Matrix {
  return tabulate(rows, columns, (i, j) => real(i === j ? 1 : 0));
}

export function transpose(a: Matrix): Matrix {
  return tabulate(a[0].length, a.length, (i, j) => a[j][i]);
}

function readMatrix({ dtype, shape: [, rows, columns], data }: HostTensor, item: number): Matrix {
  const parts = data as Float64Array;
  return tabulate(rows, columns, (i, j) => {
    const at = (item * rows + i) * columns + j;
    return isComplex(dtype) ? { re: parts[2 * at], im: parts[2 * at + 1] } : real(parts[at]);
  });
}

/** Calls `factor` on copies of each item of the batch, and packs the rows that it returns into `result`. */
export function forEachMatrix(
  operands: readonly HostTensor[],
  result: HostTensor,
  factor: (...matrices: Matrix[]) => Matrix,
): void {
  const parts = result.data as Float64Array;
  let next = 0;
  for (let item = 0; item < result.shape[0]; item++) {
    for (const { re, im } of factor(...operands.map((operand) => readMatrix(operand, item))).flat()) {
      parts[next++] = re;
      if (isComplex(result.dtype)) parts[next++] = im;
    }
  }
}
