// Ops that read or change a shape.

import { type Dims, type PartialShape, StatusError } from '@haft/core';
import { areCompatible, elementCount, formatShape, isFullyKnown } from '@haft/core/internal';
import {
  ANY,
  allInts,
  attr,
  broadcastDims,
  DATA,
  type Dim,
  defineOp,
  freeDims,
  intVector,
  invalidArgument,
  list,
  mergeDim,
  mergeDims,
  normalizeAxes,
  normalizeAxis,
  type OpDef,
  type Operand,
  productOf,
  range,
  requireRank,
  shapeFrom,
  singleInt,
  unaryOp,
} from '../define/index.js';

function passThrough(name: string, isDifferentiable: boolean): OpDef {
  return defineOp(name, {
    inputs: { input: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(ANY) },
    partialShapes: ({ input: { shape, content } }) => [{ shape, content }],
    integers: ({ input }) => input.ints(),
    keepsHalves: true,
    lower: (_, { input }) => [input],
    gradient: isDifferentiable ? (_, { dy }) => ({ input: dy }) : null,
    gradientIgnoresInputs: true,
  });
}

export const Identity = passThrough('Identity', true);
export const StopGradient = passThrough('StopGradient', false);

export const Snapshot = passThrough('Snapshot', true);

/** Values never change, so none needs copying. */
export const DeepCopy = unaryOp('DeepCopy', {
  dtypes: DATA,
  lower: (_, x) => x,
  gradient: (_, { dy }) => dy,
  gradientIgnoresInputs: true,
});

export const PreventGradient: OpDef = {
  ...Identity,
  name: 'PreventGradient',
  attrs: { ...Identity.attrs, message: attr.string('') },
  gradient(_, { attrs: { message } }) {
    throw new StatusError('NOT_FOUND', `PreventGradient: the gradient was disabled. ${message}`.trim());
  },
};

export const EnsureShape = defineOp('EnsureShape', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { shape: attr.shape(), T: attr.type(ANY) },
  partialShapes({ input: { shape: actual, content } }, { shape }) {
    if (!areCompatible(actual, shape)) {
      throw invalidArgument(`the shape is ${formatShape(actual)}, but must be ${formatShape(shape)}.`);
    }
    return [{ shape: actual && shape ? mergeDims(actual, shape) : (actual ?? shape), content }];
  },
  integers: ({ input }) => input.ints(),
  keepsHalves: true,
  lower: (_, { input }) => [input],
  gradient: (_, { dy }) => ({ input: dy }),
  gradientIgnoresInputs: true,
});

/** Sizes as a value of the op's output type, which they must fit. */
export function checkFits(sizes: readonly number[], dtype: string): readonly number[] {
  if (dtype === 'int32' && sizes.some((size) => size >= 2 ** 31)) {
    throw invalidArgument(`the size ${Math.max(...sizes)} does not fit int32: set out_type to int64.`);
  }
  return sizes;
}

export const Shape = defineOp('Shape', {
  inputs: { input: 'T' },
  outputs: { output: 'out_type' },
  attrs: { T: attr.type(ANY), out_type: attr.index('int32') },
  partialShapes: ({ input }) => [[input.shape?.length ?? null]],
  integers: ({ input }) => input.shape ?? undefined,
  keepsHalves: true,
  lower: (p, { input }, { out_type }) => [p.vector(checkFits(input.shape, out_type), out_type)],
  gradient: null,
});

export const ShapeN = defineOp('ShapeN', {
  inputs: { input: list('T') },
  outputs: { output: list('out_type') },
  attrs: { N: attr.count(), T: attr.type(ANY), out_type: attr.index('int32') },
  partialShapes: ({ input }) => input.map(({ shape }) => [shape?.length ?? null]),
  keepsHalves: true,
  lower: (p, { input }, { out_type }) => input.map(({ shape }) => p.vector(checkFits(shape, out_type), out_type)),
  gradient: null,
});

export const Size = defineOp('Size', {
  inputs: { input: 'T' },
  outputs: { output: 'out_type' },
  attrs: { T: attr.type(ANY), out_type: attr.index('int32') },
  partialShapes: () => [[]],
  integers: ({ input }) => [input.shape && productOf(input.shape)],
  keepsHalves: true,
  lower: (p, { input }, { out_type }) => [p.scalar(checkFits([elementCount(input.shape)], out_type)[0], out_type)],
  gradient: null,
});

export const Rank = defineOp('Rank', {
  inputs: { input: 'T' },
  outputs: { output: 'int32' },
  attrs: { T: attr.type(ANY) },
  partialShapes: () => [[]],
  integers: ({ input }) => [input.shape?.length ?? null],
  keepsHalves: true,
  lower: (p, { input }) => [p.scalar(input.shape.length, 'int32')],
  gradient: null,
});

/** Works out the size that is given as -1. */
function reshaped(from: PartialShape, to: Dims): Dims {
  const open = to.indexOf(-1);
  if (open !== to.lastIndexOf(-1) || to.some((size) => size !== null && size < -1)) {
    throw invalidArgument(`the shape ${formatShape(to)} may have one size of -1, and no other negative size.`);
  }
  const rest = to.filter((size) => size !== -1);
  const withOpenAs = (size: Dim): Dims => (open < 0 ? to : to.with(open, size));
  if (!isFullyKnown(from) || !isFullyKnown(rest)) return withOpenAs(null);
  // Zeros on both sides cancel, so that an empty batch keeps the size of its items.
  const count = (sizes: readonly number[]): number => elementCount(rest.includes(0) ? sizes.filter(Boolean) : sizes);
  const result = withOpenAs(Math.floor(count(from) / count(rest))) as number[];
  if (elementCount(result) !== elementCount(from)) {
    throw invalidArgument(`${elementCount(from)} elements cannot take the shape ${formatShape(to)}.`);
  }
  return result;
}

export const Reshape = defineOp('Reshape', {
  inputs: { tensor: 'T', shape: 'Tshape' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tshape: attr.index('int32') },
  partialShapes({ tensor, shape }) {
    const sizes = intVector(shape);
    return [sizes ? reshaped(tensor.shape, sizes) : null];
  },
  integers: ({ tensor }) => tensor.ints(),
  keepsHalves: true,
  lower: (p, { tensor }, _, [shape]) => [p.reshape(tensor, shape)],
  gradient: (g, { inputs: { tensor }, dy }) => ({ tensor: g.reshapeLike(dy, tensor) }),
});

export const ExpandDims = defineOp('ExpandDims', {
  inputs: { input: 'T', dim: 'Tdim' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tdim: attr.index('int32') },
  shapes({ input: { shape }, dim }) {
    const axis = singleInt(dim);
    return [axis === null ? freeDims(shape.length + 1) : shape.toSpliced(normalizeAxis(axis, shape.length + 1), 0, 1)];
  },
  integers: ({ input }) => input.ints(),
  keepsHalves: true,
  lower: (p, { input }, _, [shape]) => [p.reshape(input, shape)],
  gradient: (g, { inputs: { input }, dy }) => ({ input: g.reshapeLike(dy, input) }),
});

export const Squeeze = defineOp('Squeeze', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), squeeze_dims: attr.ints([]) },
  shapes({ input: { shape } }, { squeeze_dims }) {
    if (squeeze_dims.length === 0) return [isFullyKnown(shape) ? shape.filter((size) => size !== 1) : null];
    const axes = squeeze_dims.map((axis) => normalizeAxis(axis, shape.length));
    const wide = axes.find((axis) => (shape[axis] ?? 1) !== 1);
    if (wide !== undefined) throw invalidArgument(`axis ${wide} has size ${shape[wide]}, so it cannot be squeezed.`);
    return [shape.filter((_, axis) => !axes.includes(axis))];
  },
  integers: ({ input }) => input.ints(),
  keepsHalves: true,
  lower: (p, { input }, _, [shape]) => [p.reshape(input, shape)],
  gradient: (g, { inputs: { input }, dy }) => ({ input: g.reshapeLike(dy, input) }),
});

export function transposedShape(x: Operand, perm: Operand): Dims {
  const rank = x.shape.length;
  requireRank(perm, 1);
  mergeDim(perm.shape[0], rank, 'the length of perm and the rank of x');
  const order = allInts(perm);
  return order ? normalizeAxes(order, rank).map((axis) => x.shape[axis]) : freeDims(rank);
}

function transposition(name: string, isConjugated: boolean): OpDef {
  return defineOp(name, {
    inputs: { x: 'T', perm: 'Tperm' },
    outputs: { y: 'T' },
    attrs: { T: attr.type(), Tperm: attr.index('int32') },
    shapes: ({ x, perm }) => [transposedShape(x, perm)],
    keepsHalves: true,
    lower: (p, { x, perm }) => [p.transpose(isConjugated ? p.conj(x) : x, normalizeAxes(p.ints(perm), x.shape.length))],
    gradient(g, { inputs: { x, perm }, dy }) {
      const order = g.knownInts(perm);
      if (order) return { x: g.op(name, [dy, g.ints(invert(normalizeAxes(order, order.length)))]) };
      const positive = g.binary('FloorMod', g.cast(perm, 'int32'), g.rank(x));
      return { x: g.op(name, [dy, g.op('InvertPermutation', [positive])]) };
    },
  });
}

export const Transpose = transposition('Transpose', false);
export const ConjugateTranspose = transposition('ConjugateTranspose', true);

function invert(order: readonly number[]): number[] {
  return range(order.length).map((axis) => order.indexOf(axis));
}

export const InvertPermutation = defineOp('InvertPermutation', {
  inputs: { x: 'T' },
  outputs: { y: 'T' },
  attrs: { T: attr.index('int32') },
  shapes({ x }) {
    requireRank(x, 1);
    return [x.shape];
  },
  lower(p, { x }) {
    const positions = p.cast(p.iota(x.shape), x.dtype);
    const inverse = p.scatter('replace', p.zeros(x.shape, x.dtype), x, positions);
    p.checkIndices(x, x.shape[0], 'element');
    p.check(p.notEqual(p.gather(inverse, x, 0), positions), 'element {} occurs more than once.', x);
    return [inverse];
  },
  gradient: null,
});

export const BroadcastTo = defineOp('BroadcastTo', {
  inputs: { input: 'T', shape: 'Tidx' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tidx: attr.index('int32') },
  partialShapes({ input: { shape: from }, shape }) {
    const to = shapeFrom(shape);
    if (from === null || to === null) return [to];
    const added = to.length - from.length;
    const fits = (size: Dim, axis: number): boolean =>
      size === 1 || size === null || (to[axis + added] ?? size) === size;
    if (added < 0 || !from.every(fits)) {
      throw invalidArgument(`${formatShape(from)} does not broadcast to ${formatShape(to)}.`);
    }
    return [to];
  },
  keepsHalves: true,
  lower: (p, { input }, _, [shape]) => [p.broadcastTo(input, shape)],
  gradient: (g, { inputs: { input }, dy }) => ({ input: g.sumTo(dy, input) }),
});

export const BroadcastArgs = defineOp('BroadcastArgs', {
  inputs: { s0: 'T', s1: 'T' },
  outputs: { r0: 'T' },
  attrs: { T: attr.index('int32') },
  partialShapes({ s0, s1 }) {
    requireRank(s0, 1);
    requireRank(s1, 1);
    const [a, b] = [shapeFrom(s0), shapeFrom(s1)];
    return [[a && b && broadcastDims(a, b).length]];
  },
  integers: ({ s0, s1 }) => broadcastDims(s0.ints() ?? [], s1.ints() ?? []),
  lower: (p, { s0, s1 }, { T }) => [p.vector(broadcastDims(p.ints(s0), p.ints(s1)) as number[], T)],
  gradient: null,
});

/** The axes of the broadcast result over which the gradient of each shape is summed. */
function gradientAxes(a: readonly number[], b: readonly number[]): number[][] {
  const rank = broadcastDims(a, b).length;
  if (a.length === b.length && a.every((size, axis) => size === b[axis])) return [[], []];
  return [a, b].map((shape) => range(rank).filter((axis) => (shape[axis - rank + shape.length] ?? 1) === 1));
}

export const BroadcastGradientArgs = defineOp('BroadcastGradientArgs', {
  inputs: { s0: 'T', s1: 'T' },
  outputs: { r0: 'T', r1: 'T' },
  attrs: { T: attr.index('int32') },
  shapes({ s0, s1 }) {
    const [a, b] = [shapeFrom(s0), shapeFrom(s1)];
    return isFullyKnown(a) && isFullyKnown(b) ? gradientAxes(a, b).map((axes) => [axes.length]) : [[null], [null]];
  },
  lower: (p, { s0, s1 }, { T }) => gradientAxes(p.ints(s0), p.ints(s1)).map((axes) => p.vector(axes, T)),
  gradient: null,
});
