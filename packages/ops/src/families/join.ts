// Joining, splitting, repeating and padding.

import type { Dims, Shape } from '@haft/core';
import { formatShape } from '@haft/core/internal';
import {
  attr,
  DATA,
  type Dim,
  defineOp,
  freeDims,
  type Handle,
  invalidArgument,
  type Lowering,
  list,
  mergeDim,
  mergeDims,
  type Node,
  normalizeAxis,
  type OpBuilder,
  type Operand,
  type PartialInts,
  perAxis,
  range,
  requireRank,
  shapeFrom,
  singleInt,
  sumOf,
} from '../define/index.js';
import { VariantGroup } from '../lists/variant-group.js';

/** The elements of scalars or vectors, one after another. */
function joinedInts(values: readonly Operand<Dims | null>[]): PartialInts | undefined {
  const parts = values.map((value) => value.ints());
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}

function joinedShape(shapes: readonly Dims[], index: number): Dims {
  const axis = normalizeAxis(index, shapes[0].length);
  const others = shapes.map((shape): Dims => shape.map((size, each) => (each === axis ? null : size)));
  const merged = others.reduce((a, b) => mergeDims(a, b, `the sizes beside axis ${axis}`));
  return merged.with(axis, sumOf(shapes.map((shape) => shape[axis])));
}

function concatShape(values: readonly Operand[], axis: Operand): Dims {
  const rank = values[0].shape.length;
  for (const value of values) requireRank(value, rank);
  const [shapes, index] = [values.map(({ shape }) => shape), singleInt(axis)];
  return index === null ? freeDims(rank) : joinedShape(shapes, index);
}

function concatGradient(g: OpBuilder, values: readonly Handle[], given: Handle, dy: Handle): Handle[] {
  const axis = g.axis(given, dy);
  const sizes = g.pack(values.map((value) => g.dim(value, axis)));
  return g.ops('SplitV', [dy, sizes, g.size(axis)], { num_split: values.length });
}

export const ConcatV2 = defineOp('ConcatV2', {
  inputs: { values: list('T'), axis: 'Tidx' },
  outputs: { output: 'T' },
  attrs: { N: attr.count(), T: attr.type(), Tidx: attr.index('int32') },
  shapes: ({ values, axis }) => [concatShape(values, axis)],
  integers: ({ values }) => (values[0].shape?.length === 1 ? joinedInts(values) : undefined),
  keepsHalves: true,
  lower: (p, { values, axis }, _, [shape]) => [p.concat(values, normalizeAxis(p.int(axis), shape.length))],
  gradient: (g, { inputs: { values, axis }, dy }) => ({ values: concatGradient(g, values, axis, dy) }),
});

export const Concat = defineOp('Concat', {
  inputs: { concat_dim: 'int32', values: list('T') },
  outputs: { output: 'T' },
  attrs: { N: attr.count(), T: attr.type() },
  shapes: ({ concat_dim, values }) => [concatShape(values, concat_dim)],
  integers: ({ values }) => (values[0].shape?.length === 1 ? joinedInts(values) : undefined),
  keepsHalves: true,
  lower: (p, { concat_dim, values }, _, [shape]) => [p.concat(values, normalizeAxis(p.int(concat_dim), shape.length))],
  gradient: (g, { inputs: { concat_dim, values }, dy }) => ({ values: concatGradient(g, values, concat_dim, dy) }),
});

/** Where in their concatenation the tensors of these shapes start. */
export const ConcatOffset = defineOp('ConcatOffset', {
  inputs: { concat_dim: 'int32', shape: list('shape_type') },
  outputs: { offset: list('shape_type') },
  attrs: { N: attr.count(2), shape_type: attr.index('int32') },
  shapes({ concat_dim, shape: vectors }) {
    for (const vector of vectors) requireRank(vector, 1);
    const [shapes, index] = [vectors.map(shapeFrom), singleInt(concat_dim)];
    if (index !== null && shapes.every((shape) => shape !== null)) joinedShape(shapes, index);
    return vectors.map((vector) => vector.shape);
  },
  lower(p, { concat_dim, shape: vectors }, { shape_type }) {
    const axis = normalizeAxis(p.int(concat_dim), vectors[0].shape[0]);
    let end = 0;
    return vectors.map((vector) => {
      const sizes = p.ints(vector);
      end += sizes[axis];
      return p.vector(
        sizes.map((size, each) => (each === axis ? end - size : 0)),
        shape_type,
      );
    });
  },
  gradient: null,
});

export const Pack = defineOp('Pack', {
  inputs: { values: list('T') },
  outputs: { output: 'T' },
  attrs: { N: attr.count(), T: attr.type([...DATA, 'variant']), axis: attr.int(0) },
  shapes({ values }, { axis }) {
    const shape = values.map((value) => value.shape).reduce((a, b) => mergeDims(a, b));
    return [shape.toSpliced(normalizeAxis(axis, shape.length + 1), 0, values.length)];
  },
  integers: ({ values }, { axis }) => (axis === 0 ? joinedInts(values) : undefined),
  keepsHalves: true,
  lower: (p, { values }, { axis }, [shape]) => [p.stack(values, normalizeAxis(axis, shape.length))],
  run(host, { values }) {
    if (values[0].numDims > 0) throw invalidArgument('only scalar variants can be packed.');
    return [VariantGroup.make(host, [values.length], () => values)];
  },
  gradient: (g, { attrs: { N, axis }, dy }) => ({ values: g.ops('Unpack', [dy], { num: N, axis }) }),
});

export const Unpack = defineOp('Unpack', {
  inputs: { value: 'T' },
  outputs: { output: list('T', 'num') },
  attrs: { num: attr.count(0), T: attr.type([...DATA, 'variant']), axis: attr.int(0) },
  shapes({ value: { shape } }, { num, axis: given }) {
    const axis = normalizeAxis(given, shape.length);
    mergeDim(shape[axis], num, `the size of axis ${axis} and num`);
    return range(num).map(() => shape.toSpliced(axis, 1));
  },
  keepsHalves: true,
  lower(p, { value }, { axis: given }, shapes) {
    const axis = normalizeAxis(given, value.shape.length);
    return shapes.map((shape, index) => p.reshape(p.sliceAxis(value, axis, index, 1), shape));
  },
  run: (_, { value }) => VariantGroup.membersOf(value, 'a vector of lists').map((member) => member.ref()),
  gradient: (g, { attrs: { axis }, outputs, upstream }) => ({
    value: g.op('Pack', g.orZeros(upstream, outputs), { axis }),
  }),
});

/** The shapes of `count` parts of a tensor, given a way to divide the split axis. */
function partShapes({ shape }: Operand, splitDim: Operand, count: number, divide: (size: Dim) => Dims): Dims[] {
  const given = singleInt(splitDim);
  if (given === null) return range(count).map(() => freeDims(shape.length));
  const axis = normalizeAxis(given, shape.length);
  return divide(shape[axis]).map((size) => shape.with(axis, size));
}

function lowerSplit(p: Lowering, value: Node, splitDim: Node, shapes: readonly Shape[]): Node[] {
  const axis = normalizeAxis(p.int(splitDim), value.shape.length);
  let end = 0;
  return shapes.map((shape) => {
    end += shape[axis];
    return p.sliceAxis(value, axis, end - shape[axis], shape[axis]);
  });
}

export const Split = defineOp('Split', {
  inputs: { split_dim: 'int32', value: 'T' },
  outputs: { output: list('T', 'num_split') },
  attrs: { num_split: attr.count(), T: attr.type() },
  shapes: ({ split_dim, value }, { num_split }) =>
    partShapes(value, split_dim, num_split, (size) => {
      if (size !== null && size % num_split !== 0) {
        throw invalidArgument(`an axis of size ${size} does not split into ${num_split} equal parts.`);
      }
      return range(num_split).map(() => size && size / num_split);
    }),
  keepsHalves: true,
  lower: (p, { split_dim, value }, _, shapes) => lowerSplit(p, value, split_dim, shapes),
  gradient: (g, { inputs: { split_dim }, outputs, upstream }) => ({
    value: g.op('ConcatV2', [...g.orZeros(upstream, outputs), split_dim]),
  }),
});

/** Fills in the one size that may be -1, so that the sizes add up to `total`. */
function completeSizes(sizes: Dims, total: Dim): Dims {
  const given = sizes.filter((size) => size !== -1);
  if (given.length < sizes.length - 1 || given.some((size) => size !== null && size < 0)) {
    throw invalidArgument(`the sizes ${formatShape(sizes)} may include one -1, and no other negative number.`);
  }
  const sum = sumOf(given);
  const left = sum === null || total === null ? null : total - sum;
  if (left !== null && (given.length === sizes.length ? left !== 0 : left < 0)) {
    throw invalidArgument(`the sizes ${formatShape(sizes)} do not add up to the axis's ${total}.`);
  }
  return sizes.map((size) => (size === -1 ? left : size));
}

export const SplitV = defineOp('SplitV', {
  inputs: { value: 'T', size_splits: 'Tlen', split_dim: 'int32' },
  outputs: { output: list('T', 'num_split') },
  attrs: { num_split: attr.count(), T: attr.type(), Tlen: attr.type(['int8', 'int32', 'int64'], 'int64') },
  shapes({ value, size_splits, split_dim }, { num_split }) {
    requireRank(size_splits, 1);
    mergeDim(size_splits.shape[0], num_split, 'the length of size_splits and num_split');
    const sizes = size_splits.ints() ?? freeDims(num_split);
    return partShapes(value, split_dim, num_split, (total) => completeSizes(sizes, total));
  },
  keepsHalves: true,
  lower: (p, { value, split_dim }, _, shapes) => lowerSplit(p, value, split_dim, shapes),
  gradient: (g, { inputs: { split_dim }, outputs, upstream }) => ({
    value: g.op('ConcatV2', [...g.orZeros(upstream, outputs), split_dim]),
  }),
});

export const Tile = defineOp('Tile', {
  inputs: { input: 'T', multiples: 'Tmultiples' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tmultiples: attr.index('int32') },
  shapes({ input: { shape }, multiples }) {
    const counts = perAxis(multiples, shape.length);
    if (counts.some((count) => count !== null && count < 0)) {
      throw invalidArgument(`multiples must not be negative, but are ${formatShape(counts)}.`);
    }
    return [shape.map((size, axis) => (size === null || counts[axis] === null ? null : size * counts[axis]))];
  },
  keepsHalves: true,
  lower(p, { input, multiples }, _, [shape]) {
    const counts = p.ints(multiples);
    const spaced = input.shape.flatMap((size) => [1, size]);
    const repeated = input.shape.flatMap((size, axis) => [counts[axis], size]);
    return [p.reshape(p.broadcastTo(p.reshape(input, spaced), repeated), shape)];
  },
  gradient(g, { inputs: { input, multiples }, dy }) {
    const pairs = g.op('Pack', [g.cast(multiples, 'int32'), g.shape(input)], { axis: 1 });
    const copyAxes = g.range(g.mulSizes(g.rank(input), 2), 0, 2);
    return { input: g.reshapeLike(g.sum(g.reshape(dy, g.reshape(pairs, [-1])), copyAxes), input) };
  },
});

/** The amounts before and after each axis, in turn. */
export function paddingAmounts(paddings: Operand, rank: number): Dims {
  mergeDims(paddings.shape, [rank, 2], `paddings needs a pair for each axis, but its shape and that`);
  const amounts = paddings.ints() ?? freeDims(2 * rank);
  if (amounts.some((amount) => amount !== null && amount < 0)) {
    throw invalidArgument(`paddings must not be negative, but are ${formatShape(amounts)}.`);
  }
  return amounts;
}

export function paddedShape({ shape }: Operand, paddings: Operand): Dims {
  const amounts = paddingAmounts(paddings, shape.length);
  return shape.map((size, axis) => sumOf([amounts[2 * axis], size, amounts[2 * axis + 1]]));
}

function lowerPad(p: Lowering, input: Node, paddings: Node, fill: Node, shape: Shape): Node {
  const before = p.ints(paddings).filter((_, index) => index % 2 === 0);
  return p.pad(input, fill, shape, before);
}

function unpad(g: OpBuilder, dy: Handle, input: Handle, paddings: Handle): Handle {
  const [before] = g.ops('Unpack', [paddings], { num: 2, axis: 1 });
  return g.op('Slice', [dy, before, g.shape(input, paddings.dtype)]);
}

export const Pad = defineOp('Pad', {
  inputs: { input: 'T', paddings: 'Tpaddings' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tpaddings: attr.index('int32') },
  shapes: ({ input, paddings }) => [paddedShape(input, paddings)],
  keepsHalves: true,
  lower: (p, { input, paddings }, { T }, [shape]) => [lowerPad(p, input, paddings, p.zeros([], T), shape)],
  gradient: (g, { inputs: { input, paddings }, dy }) => ({ input: unpad(g, dy, input, paddings) }),
});

export const PadV2 = defineOp('PadV2', {
  inputs: { input: 'T', paddings: 'Tpaddings', constant_values: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Tpaddings: attr.index('int32') },
  shapes({ input, paddings, constant_values }) {
    requireRank(constant_values, 0);
    return [paddedShape(input, paddings)];
  },
  keepsHalves: true,
  lower: (p, { input, paddings, constant_values }, _, [shape]) => [
    lowerPad(p, input, paddings, constant_values, shape),
  ],
  gradient: (g, { inputs: { input, paddings, constant_values }, dy }) => ({
    input: () => unpad(g, dy, input, paddings),
    constant_values() {
      const isPadding = g.op('PadV2', [g.zerosLike(input), paddings, g.scalar(1, dy.dtype)]);
      return g.sumTo(g.mul(dy, isPadding), constant_values);
    },
  }),
});
