// Ops that make a tensor from a value or a shape.

import type { HostTensor } from '@haft/core';
import { checkHostTensor, decodeNumbers, formatType, isBigInteger, isInteger, numbersOf } from '@haft/core/internal';
import {
  attr,
  DATA,
  defineOp,
  FLOATS,
  invalidArgument,
  NUMBERS,
  normalizeAxis,
  REALS,
  requireRank,
  shapeFrom,
  singleInt,
} from '../define/index.js';
import { zerosLikeVariant } from '../lists/variant-group.js';

export const Const = defineOp('Const', {
  inputs: {},
  outputs: { output: 'dtype' },
  attrs: { value: attr.tensor(), dtype: attr.type() },
  completeAttrs(attrs) {
    attrs.dtype ??= attrs.value?.dtype;
  },
  shapes(_, { value, dtype }) {
    checkHostTensor(value, 'Const');
    if (value.dtype !== dtype) throw invalidArgument(`dtype is ${dtype}, but the value is ${formatType(value)}.`);
    return [value.shape];
  },
  integers: (_, { value }) => numbersOf(value),
  lower: (p, _, { value }) => [p.constant(value)],
  gradient: null,
});

export const Fill = defineOp('Fill', {
  inputs: { dims: 'index_type', value: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), index_type: attr.index('int32') },
  partialShapes({ dims, value }) {
    // Old graphs pass the value as a vector of one.
    if (value.shape?.length !== 1 || (value.shape[0] ?? 1) !== 1) requireRank(value, 0);
    return [shapeFrom(dims)];
  },
  keepsHalves: true,
  lower: (p, { value }, _, [shape]) => [p.broadcastTo(p.reshape(value, []), shape)],
  gradient: (g, { inputs: { value }, dy }) => ({ value: g.reshapeLike(g.sum(g.reshape(dy, [-1]), [0]), value) }),
});

/** Zeros, whether or not `init` asks for them. */
export const Empty = defineOp('Empty', {
  inputs: { shape: 'int32' },
  outputs: { output: 'dtype' },
  attrs: { dtype: attr.type(), init: attr.bool(false) },
  partialShapes: ({ shape }) => [shapeFrom(shape)],
  lower: (p, _, { dtype }, [shape]) => [p.zeros(shape, dtype)],
  gradient: null,
});

export const ZerosLike = defineOp('ZerosLike', {
  inputs: { x: 'T' },
  outputs: { y: 'T' },
  attrs: { T: attr.type([...DATA, 'variant']) },
  shapes: ({ x: { shape, content } }) => [{ shape, content }],
  keepsHalves: true,
  lower: (p, { x }) => [p.zeros(x.shape, x.dtype)],
  run: (host, { x }) => [zerosLikeVariant(host, x)],
  gradient: null,
});

export const OnesLike = defineOp('OnesLike', {
  inputs: { x: 'T' },
  outputs: { y: 'T' },
  attrs: { T: attr.type([...NUMBERS, 'bool']) },
  shapes: ({ x }) => [x.shape],
  keepsHalves: true,
  lower: (p, { x }) => [p.full(x.shape, 1, x.dtype)],
  gradient: null,
});

function rangeLength(bounds: readonly HostTensor[]): number {
  const { dtype } = bounds[0];
  const [start, limit, delta] = bounds.map((bound) => decodeNumbers(bound)[0]);
  const seen = `start ${start}, limit ${limit} and delta ${delta}`;
  if (Number(delta) === 0) throw invalidArgument(`delta must not be zero, but got ${seen}.`);
  if (delta > 0 ? start > limit : start < limit) throw invalidArgument(`delta leads away from the limit: ${seen}.`);
  if (isBigInteger(dtype)) {
    const step = BigInt(delta);
    return Number((BigInt(limit) - BigInt(start) + step - (step > 0 ? 1n : -1n)) / step);
  }
  // TensorFlow counts in the tensor's own precision, which decides whether a step that lands near the limit is taken.
  const round = isInteger(dtype) || dtype === 'float64' ? Number : Math.fround;
  const length = Math.ceil(Math.abs(round(round(Number(limit) - Number(start)) / Number(delta))));
  if (!Number.isFinite(length)) throw invalidArgument(`the range must be finite, but got ${seen}.`);
  return length;
}

export const Range = defineOp('Range', {
  inputs: { start: 'Tidx', limit: 'Tidx', delta: 'Tidx' },
  outputs: { output: 'Tidx' },
  attrs: { Tidx: attr.type(REALS, 'int32') },
  partialShapes({ start, limit, delta }) {
    const bounds = [start, limit, delta].map((bound) => {
      requireRank(bound, 0);
      return bound.value();
    });
    return [[bounds.every((bound) => bound !== undefined) ? rangeLength(bounds) : null]];
  },
  lower(p, { start, delta }, _, [shape]) {
    const steps = p.cast(p.iota(shape, 0, shape[0] < 2 ** 31 ? 'int32' : 'int64'), start.dtype);
    return [p.add(start, p.mul(steps, delta))];
  },
  gradient: null,
});

/** Both ends are exact. */
export const LinSpace = defineOp('LinSpace', {
  inputs: { start: 'T', stop: 'T', num: 'Tidx' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(FLOATS), Tidx: attr.index('int32') },
  partialShapes({ start, stop, num }) {
    for (const scalar of [start, stop, num]) requireRank(scalar, 0);
    const count = singleInt(num);
    if (count !== null && count < 1) throw invalidArgument(`num must be positive, but is ${count}.`);
    return [[count]];
  },
  lower(p, { start, stop }, _, [shape]) {
    const last = shape[0] - 1;
    const steps = p.iota(shape, 0, 'int64');
    const inner = p.add(start, p.mul(p.cast(steps, start.dtype), p.div(p.sub(stop, start), last)));
    return [p.select(p.equal(steps, 0), start, p.select(p.equal(steps, last), stop, inner))];
  },
  gradient: null,
});

/** An index outside the depth gives a row that is all off. */
export const OneHot = defineOp('OneHot', {
  inputs: { indices: 'TI', depth: 'int32', on_value: 'T', off_value: 'T' },
  outputs: { output: 'T' },
  attrs: {
    axis: attr.int(-1, { min: -1 }),
    T: attr.type(),
    TI: attr.type(['uint8', 'int8', 'int32', 'int64'], 'int64'),
  },
  shapes({ indices: { shape }, depth, on_value, off_value }, { axis }) {
    for (const scalar of [depth, on_value, off_value]) requireRank(scalar, 0);
    const size = singleInt(depth);
    if (size !== null && size < 0) throw invalidArgument(`depth must not be negative, but is ${size}.`);
    return [shape.toSpliced(normalizeAxis(axis, shape.length + 1), 0, size)];
  },
  keepsHalves: true,
  lower(p, { indices, on_value, off_value }, { axis }, [shape]) {
    const hotAxis = normalizeAxis(axis, shape.length);
    const dtype = indices.dtype === 'int64' ? 'int64' : 'int32';
    const spread = p.reshape(p.cast(indices, dtype), shape.with(hotAxis, 1));
    return [p.select(p.equal(spread, p.iota(shape, hotAxis, dtype)), on_value, off_value)];
  },
  gradient: null,
});
