// What the factorisations share. Every value is `[batch, rows, columns]`, or broadcasts to that.

import { elementCount, isComplex } from '@haft/core/internal';
import type { Value } from '../text/block.js';
import { type Hlo, scalarOf } from '../text/hlo.js';
import { arrayText } from '../text/syntax.js';

export const [ROWS, COLUMNS] = [1, 2];

/** The numbers of the rows or of the columns of `x`. */
export function indicesOf(h: Hlo, x: Value, axis: number): Value {
  return h.iota([1, 1, 1].with(axis, x.shape[axis]), axis);
}

export function compareRowToColumn(h: Hlo, x: Value, direction: Parameters<Hlo['compare']>[1]): Value {
  return h.compare(indicesOf(h, x, ROWS), direction, indicesOf(h, x, COLUMNS));
}

/** Identity matrices of the type of `like`. */
export function identityLike(h: Hlo, like: Value): Value {
  return h.select(compareRowToColumn(h, like, 'EQ'), h.full(like, 1), 0);
}

function startsAt(h: Hlo, axis: number, index: Value): Value[] {
  return new Array<Value>(3).fill(h.full(scalarOf('int32'), 0)).with(axis, index);
}

/** One row or column. */
export function lineAt(h: Hlo, x: Value, axis: number, index: Value): Value {
  const type = { dtype: x.dtype, shape: x.shape.with(axis, 1) };
  return h.op('dynamic_slice', [x, ...startsAt(h, axis, index)], type, { slice_sizes: arrayText(type.shape) });
}

export function withLine(h: Hlo, x: Value, axis: number, index: Value, line: Value): Value {
  return h.op('dynamic_update_slice', [x, line, ...startsAt(h, axis, index)], x);
}

export function realPart(h: Hlo, x: Value): Value {
  return isComplex(x.dtype) ? h.unary('real', x) : x;
}

/** The inner products of the columns of `a`, conjugated, with those of `b`. */
export function dot(h: Hlo, a: Value, b: Value): Value {
  return h.reduce('add', h.mul(h.conj(a), b), ROWS);
}

/** The length of each column, scaled so that no square overflows or vanishes. */
export function norm(h: Hlo, x: Value): Value {
  const sizes = h.unary('abs', x);
  const largest = h.reduce('max', sizes, ROWS);
  const scaled = h.div(sizes, h.select(h.compare(largest, 'EQ', 0), 1, largest));
  return h.mul(largest, h.unary('sqrt', dot(h, scaled, scaled)));
}

/** The parts of a factorisation one after another, as `[batch, count]`. */
export function joinParts(h: Hlo, parts: readonly Value[], { dtype }: Value): Value {
  const flat = parts.map((part) =>
    h.reshape(h.convert(part, dtype), [part.shape[0], elementCount(part.shape.slice(1))]),
  );
  return h.concat(flat, 1);
}
