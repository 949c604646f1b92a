// Factorisations of batches of any rank. Results are float64 or complex128, so that a caller rounds only once.

import type { DType, Shape } from '@haft/core';
import { elementCount, isComplex } from '@haft/core/internal';
import type { PrimitiveParams } from '../primitives.js';
import type { Node } from '../program.js';
import type { ProgramBuilder } from './builder.js';
import { broadcastShape } from './elementwise.js';

type Factorisation = 'cholesky' | 'lu' | 'triangularSolve' | 'qr' | 'eigh' | 'svd';

export function toDouble(p: ProgramBuilder, x: Node): Node {
  return p.cast(x, isComplex(x.dtype) ? 'complex128' : 'float64');
}

/** Runs the primitive on operands of one batch shape, and cuts its result into parts of the given shapes. */
function factorise<P extends Factorisation>(
  p: ProgramBuilder,
  primitive: P,
  params: PrimitiveParams[P],
  inputs: readonly Node[],
  parts: readonly Shape[],
): Node[] {
  const batchShape = inputs[0].shape.slice(0, -2);
  const batch = elementCount(batchShape);
  const operands = inputs.map((x) => p.reshape(toDouble(p, x), [batch, ...x.shape.slice(-2)]));
  const count = parts.reduce((total, part) => total + elementCount(part), 0);
  const packed = p.emit(primitive, params, operands, { dtype: operands[0].dtype, shape: [batch, count] });
  let start = 0;
  return parts.map((part) => {
    const flat = p.sliceAxis(packed, 1, start, elementCount(part));
    start += elementCount(part);
    return p.reshape(flat, [...batchShape, ...part]);
  });
}

/** Each element's column less its row, for a matrix of the last two sizes of `shape`. */
export function diagonalNumbers(p: ProgramBuilder, shape: Shape): Node {
  const matrix = shape.slice(-2);
  return p.sub(p.iota(matrix, 1, 'int64'), p.iota(matrix, 0, 'int64'));
}

export function identity(p: ProgramBuilder, shape: Shape, dtype: DType): Node {
  return p.broadcastTo(p.cast(p.equal(diagonalNumbers(p, shape), 0), dtype), shape);
}

export function diagonal(p: ProgramBuilder, x: Node): Node {
  const [m, n] = x.shape.slice(-2);
  const batchShape = x.shape.slice(0, -2);
  const rows = p.view(x, [elementCount(batchShape), Math.min(m, n)], { offset: 0, strides: [m * n, n + 1] });
  return p.reshape(rows, [...batchShape, Math.min(m, n)]);
}

/** The conjugate transpose. */
export function adjoint(p: ProgramBuilder, x: Node): Node {
  const axes = [...x.shape.keys()];
  return p.transpose(p.conj(x), [...axes.slice(0, -2), ...axes.slice(-2).reverse()]);
}

export function cholesky(p: ProgramBuilder, x: Node): Node {
  return factorise(p, 'cholesky', {}, [x], [x.shape.slice(-2)])[0];
}

/** `order` is int64. */
export function lu(p: ProgramBuilder, x: Node): { factors: Node; order: Node; sign: Node } {
  const n = x.shape[x.shape.length - 1];
  const [factors, order, sign] =
    n === 0
      ? [toDouble(p, x), p.zeros(x.shape.slice(0, -1), 'int64'), toDouble(p, p.full(x.shape.slice(0, -2), 1, x.dtype))]
      : factorise(p, 'lu', {}, [x], [[n, n], [n], []]);
  return { factors, order: p.cast(order, 'int64'), sign };
}

/** Reads one triangle of `matrix`. The batches broadcast. */
export function triangularSolve(p: ProgramBuilder, matrix: Node, rhs: Node, triangle: 'lower' | 'upper'): Node {
  if (triangle === 'upper') {
    // With its equations and unknowns in the opposite order, an upper system is a lower one.
    const flipRows = (x: Node): Node => p.reverse(x, [x.shape.length - 2]);
    const flipped = p.reverse(flipRows(matrix), [matrix.shape.length - 1]);
    return flipRows(triangularSolve(p, flipped, flipRows(rhs), 'lower'));
  }
  const batchShape = broadcastShape([matrix.shape.slice(0, -2), rhs.shape.slice(0, -2)]);
  const operands = [matrix, rhs].map((x) => p.broadcastTo(x, [...batchShape, ...x.shape.slice(-2)]));
  return factorise(p, 'triangularSolve', {}, operands, [rhs.shape.slice(-2)])[0];
}

export function qr(p: ProgramBuilder, x: Node, full: boolean): { q: Node; r: Node } {
  const [m, n] = x.shape.slice(-2);
  const k = full ? m : Math.min(m, n);
  if (n === 0) {
    const { dtype } = toDouble(p, x);
    return { q: identity(p, x.shape.with(-1, k), dtype), r: p.zeros(x.shape.with(-2, k), dtype) };
  }
  const [qShape, rShape] = [x.shape.slice(-2).with(1, k), x.shape.slice(-2).with(0, k)];
  const [q, r] = factorise(p, 'qr', { full }, [x], [qShape, rShape]);
  return { q, r };
}

/** The values, and then the vectors if they are asked for. */
export function eigh(p: ProgramBuilder, x: Node, vectors: boolean): Node[] {
  const square = x.shape.slice(-2);
  return factorise(p, 'eigh', { vectors }, [x], vectors ? [[square[0]], square] : [[square[0]]]);
}

/** The values of matrices of any proportions, and then U and V if they are asked for. */
export function svd(p: ProgramBuilder, x: Node, vectors: boolean, full = false): Node[] {
  const [m, n] = x.shape.slice(-2);
  const last = x.shape.length - 1;
  if (m === n) {
    const square = [n, n];
    return factorise(p, 'svd', { vectors }, [x], vectors ? [[n], square, square] : [[n]]);
  }
  if (m < n) {
    const [s, ...bases] = svd(p, adjoint(p, x), vectors, full);
    return [s, ...bases.reverse()];
  }
  const { q, r } = qr(p, x, vectors && full);
  const [s, u, v] = svd(p, p.sliceAxis(r, last - 1, 0, n), vectors);
  if (!vectors) return [s];
  const rotated = p.matmul(p.sliceAxis(q, last, 0, n), u);
  return [s, full ? p.concat([rotated, p.sliceAxis(q, last, n, m - n)], last) : rotated, v];
}
