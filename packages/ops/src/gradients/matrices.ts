// Matrix algebra for gradients. Each function works on the last two axes, and needs no rank.

import { isComplex } from '@haft/core/internal';
import type { Handle } from '../define/op-def.js';
import type { OpBuilder, Size } from './op-builder.js';

export function product(g: OpBuilder, x: Handle, y: Handle, adjointOf?: 'x' | 'y'): Handle {
  return g.op('BatchMatMulV2', [x, y], { adj_x: adjointOf === 'x', adj_y: adjointOf === 'y' });
}

export function adjoint(g: OpBuilder, x: Handle): Handle {
  const rank = g.rank(x);
  const lastTwo = g.pack([g.addSizes(rank, -1), g.addSizes(rank, -2)]);
  const order = g.op('ConcatV2', [g.range(g.addSizes(rank, -2)), lastTwo, g.size(0)]);
  return g.op('Transpose', [g.conj(x), order]);
}

export function triangle(g: OpBuilder, x: Handle, side: 'lower' | 'upper'): Handle {
  const counts = side === 'lower' ? [-1, 0] : [0, -1];
  return g.op('MatrixBandPart', [x, ...counts.map((count) => g.size(count))]);
}

export function halveDiagonal(g: OpBuilder, x: Handle): Handle {
  return g.op('MatrixSetDiag', [x, g.mul(g.op('MatrixDiagPart', [x]), 0.5)]);
}

/** `x + xᴴ`. */
export function plusAdjoint(g: OpBuilder, x: Handle): Handle {
  return g.add(x, adjoint(g, x));
}

/** The real part, in the dtype of `x`. */
export function realPart(g: OpBuilder, x: Handle): Handle {
  return isComplex(x.dtype) ? g.mul(g.add(x, g.conj(x)), 0.5) : x;
}

/** The first `count` rows or columns, and the others. */
export function cut(g: OpBuilder, x: Handle, along: 'rows' | 'columns', count: Size): [Handle, Handle] {
  const bounds = [g.pack([0, count, count]), g.pack([0, count, count]), g.ints([1, 1, 1])];
  const [cutAxis, wholeAxis] = along === 'rows' ? [2, 4] : [4, 2];
  const part = (begin_mask: number, end_mask: number): Handle =>
    g.op('StridedSlice', [x, ...bounds], { ellipsis_mask: 1, begin_mask, end_mask });
  return [part(cutAxis | wholeAxis, wholeAxis), part(wholeAxis, cutAxis | wholeAxis)];
}

/** Whether the matrices have no more columns than rows, unless only a run can tell. */
export function isTall({ shape }: Handle): boolean | undefined {
  const [rows = null, columns = null] = shape?.slice(-2) ?? [];
  return rows === null || columns === null ? undefined : rows >= columns;
}

export function smallerSize(g: OpBuilder, x: Handle): Size {
  const tall = isTall(x);
  if (tall !== undefined) return g.dim(x, tall ? -1 : -2);
  return g.binary('Minimum', g.size(g.dim(x, -2)), g.dim(x, -1));
}
