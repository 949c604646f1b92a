// Primitives that make or move elements without looking at them.

import type { Layout } from '@haft/compiler/internal';
import type { DType, Shape, TensorType } from '@haft/core';
import { denseStrides, dtypeSize, elementCount, isComplex, realDType } from '@haft/core/internal';
import type { Value } from '../text/block.js';
import { type Hlo, upTo } from '../text/hlo.js';
import { gatherFlat, scatterFlat } from './indexing.js';
import type { Translations } from './translation.js';

/** A layout as a slice of the whole tensor, whose axes are then rearranged, reversed and repeated. */
interface Window {
  readonly starts: readonly number[];
  readonly sizes: Shape;
  readonly steps: number[];
  /** The layout's axes that move, and for each the axis of the whole that it moves along. */
  readonly moving: readonly number[];
  readonly along: readonly number[];
  /** Axes of the whole. */
  readonly reversed: readonly number[];
}

/** There is none if the layout overlaps itself, or crosses the axes of `whole` as a diagonal does. */
function windowOf(whole: Shape, shape: Shape, { offset, strides }: Layout): Window | undefined {
  const dense = denseStrides(whole);
  const moving = upTo(shape.length).filter((axis) => shape[axis] > 1 && strides[axis] !== 0);
  const first = moving.reduce((lowest, axis) => lowest + Math.min(0, (shape[axis] - 1) * strides[axis]), offset);
  const starts = whole.map((size, axis) => Math.floor(first / dense[axis]) % size);
  const along = moving.map((axis) => dense.findIndex((stride) => stride <= Math.abs(strides[axis])));
  const [sizes, steps] = [whole.map(() => 1), whole.map(() => 1)];
  for (const [index, axis] of along.entries()) {
    const [size, step] = [shape[moving[index]], Math.abs(strides[moving[index]]) / dense[axis]];
    if (sizes[axis] > 1 || !Number.isInteger(step) || starts[axis] + (size - 1) * step >= whole[axis]) return undefined;
    [sizes[axis], steps[axis]] = [size, step];
  }
  const reversed = along.filter((_, index) => strides[moving[index]] < 0);
  return { starts, sizes, steps, moving, along, reversed };
}

/** The flat position that a layout gives each element of `shape`. */
function positionsOf(h: Hlo, shape: Shape, { offset, strides }: Layout): Value {
  const start = h.full({ dtype: 'int64', shape }, offset);
  return strides.reduce((sum, stride, axis) => h.add(sum, h.mul(h.iota(shape, axis, 'int64'), stride)), start);
}

function ascending(axes: readonly number[]): number[] {
  return axes.toSorted((a, b) => a - b);
}

function view(h: Hlo, x: Value, shape: Shape, layout: Layout): Value {
  const window = windowOf(x.shape, shape, layout);
  if (window === undefined) return gatherFlat(h, x, positionsOf(h, shape, layout));
  const { starts, sizes, steps, moving, along, reversed } = window;
  const kept = ascending(along);
  const part = h.reverse(h.slice(x, starts, sizes, steps), reversed);
  const squeezed = h.reshape(
    part,
    kept.map((axis) => sizes[axis]),
  );
  const order = along.map((axis) => kept.indexOf(axis));
  return h.broadcast(h.transpose(squeezed, order), shape, [...moving]);
}

function pad(h: Hlo, x: Value, fill: Value, shape: Shape, layout: Layout): Value {
  if (x.shape.includes(0)) return h.broadcast(fill, shape);
  const window = windowOf(shape, x.shape, layout);
  if (window === undefined || ascending(window.along).join() !== window.along.join()) {
    return scatterFlat(h, 'replace', h.broadcast(fill, shape), positionsOf(h, x.shape, layout), x);
  }
  return h.pad(h.reverse(h.reshape(x, window.sizes), window.reversed), fill, window.starts, shape, window.steps);
}

/** StableHLO casts the bits of neither complex numbers nor bools. */
function plainDType(dtype: DType): DType {
  return dtype === 'bool' ? 'uint8' : realDType(dtype);
}

function toPlain(h: Hlo, x: Value): Value {
  if (!isComplex(x.dtype)) return h.convert(x, plainDType(x.dtype));
  const column = h.reshape(x, [elementCount(x.shape), 1]);
  return h.concat([h.unary('real', column), h.unary('imag', column)], 1);
}

function fromPlain(h: Hlo, x: Value, { dtype, shape }: TensorType): Value {
  if (dtype === 'bool') return h.compare(h.reshape(x, shape), 'NE', 0);
  if (!isComplex(dtype)) return h.reshape(x, shape);
  const count = elementCount(shape);
  const pairs = h.reshape(x, [count, 2]);
  const parts = [0, 1].map((part) => h.reshape(h.slice(pairs, [0, part], [count, 1]), shape));
  return h.op('complex', parts, { dtype, shape });
}

/** Between widths, the narrower side has an axis for the parts of each wider element. */
function bitcast(h: Hlo, x: Value, type: TensorType): Value {
  if (x.dtype === type.dtype) return h.reshape(x, type.shape);
  const [plain, dtype] = [toPlain(h, x), plainDType(type.dtype)];
  if (plain.dtype === dtype) return fromPlain(h, plain, type);
  const widest = Math.max(dtypeSize(plain.dtype), dtypeSize(dtype));
  const count = (elementCount(plain.shape) * dtypeSize(plain.dtype)) / widest;
  const shapeFor = (side: DType): Shape => (dtypeSize(side) === widest ? [count] : [count, widest / dtypeSize(side)]);
  const cast = h.op('bitcast_convert', [h.reshape(plain, shapeFor(plain.dtype))], { dtype, shape: shapeFor(dtype) });
  return fromPlain(h, cast, type);
}

export const MOVES: Translations<'constant' | 'iota' | 'reshape' | 'view' | 'pad' | 'concat'> = {
  constant: (h, _, { params }) => h.constant(params.tensor),
  iota: (h, _, { shape, dtype }) => h.iota(shape, 0, dtype),
  reshape: (h, [x], node) => bitcast(h, x, node),
  view: (h, [x], { shape, params }) => view(h, x, shape, params),
  pad: (h, [x, fill], { shape, params }) => pad(h, x, fill, shape, params),
  concat: (h, parts) => h.concat(parts, 1),
};
