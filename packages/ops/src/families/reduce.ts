// Reductions along axes.

import type { Reduction } from '@haft/compiler/internal';
import type { Dims, DType, PartialShape } from '@haft/core';
import { elementCount, isComplex, isHalf, isInteger, isUnsigned } from '@haft/core/internal';
import {
  allInts,
  attr,
  defineOp,
  FLOATS,
  freeDims,
  type Handle,
  invalidArgument,
  type Lowering,
  type Node,
  NUMBERS,
  normalizeAxes,
  normalizeAxis,
  type OpBuilder,
  type OpDef,
  type Operand,
  productOf,
  REALS,
  range,
  singleInt,
} from '../define/index.js';

function reducedShape(shape: Dims, indices: Operand, keepDims: boolean): PartialShape {
  const listed = allInts(indices);
  if (listed === undefined) {
    const count = productOf(indices.shape);
    if (keepDims) return freeDims(shape.length);
    return count === null || count > shape.length ? null : freeDims(shape.length - count);
  }
  const axes = normalizeAxes(listed, shape.length);
  if (keepDims) return shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  return shape.filter((_, axis) => !axes.includes(axis));
}

/** A reduction as its gradient sees it. `y` and `dy` keep the reduced axes, so they broadcast against `x`. */
interface Reduced {
  readonly x: Handle;
  readonly axes: Handle;
  readonly y: () => Handle;
  readonly dy: Handle;
}

/** Puts the reduced axes back into `reduced`, with size 1. */
function withKeptAxes(g: OpBuilder, reduced: Handle, x: Handle, axes: Handle): Handle {
  const listed = g.knownInts(axes);
  // The sum is never computed: only its shape is used.
  if (listed === undefined || x.shape === null) return g.reshapeLike(reduced, g.sum(x, axes, true));
  const ascending = normalizeAxes(listed, x.shape.length).sort((a, b) => a - b);
  return ascending.reduce((expanded, axis) => g.expandDims(expanded, axis), reduced);
}

interface ReductionSpec {
  /** Absent for a reduction of bools, which has no type attribute. */
  readonly dtypes?: readonly DType[];
  readonly lower: Reduction | ((p: Lowering, x: Node, axes: readonly number[]) => Node);
  gradient?(g: OpBuilder, reduced: Reduced): Handle;
}

function reduction(name: string, { dtypes, lower, gradient }: ReductionSpec): OpDef {
  return defineOp(name, {
    inputs: { input: dtypes ? 'T' : 'bool', reduction_indices: 'Tidx' },
    outputs: { output: dtypes ? 'T' : 'bool' },
    attrs: { keep_dims: attr.bool(false), ...(dtypes ? { T: attr.type(dtypes) } : {}), Tidx: attr.index('int32') } as {
      keep_dims: ReturnType<typeof attr.bool>;
    },
    shapes: ({ input, reduction_indices }, { keep_dims }) => [reducedShape(input.shape, reduction_indices, keep_dims)],
    lower(p, { input, reduction_indices }, _, [shape]) {
      const axes = normalizeAxes(p.ints(reduction_indices), input.shape.length);
      return [p.reshape(typeof lower === 'string' ? p.reduce(lower, input, axes) : lower(p, input, axes), shape)];
    },
    gradient: gradient
      ? (g, { inputs: { input: x, reduction_indices: axes }, attrs, y, dy }) => {
          const kept = (reduced: Handle): Handle => (attrs.keep_dims ? reduced : withKeptAxes(g, reduced, x, axes));
          return { input: gradient(g, { x, axes, y: () => kept(y), dy: kept(dy) }) };
        }
      : null,
  });
}

export const Sum = reduction('Sum', {
  dtypes: NUMBERS,
  lower: 'add',
  gradient: (g, { x, dy }) => g.broadcastLike(dy, x),
});

/** Integers are summed in 64 bits, and their mean truncates. */
export const Mean = reduction('Mean', {
  dtypes: NUMBERS,
  lower(p, x, axes) {
    const count = elementCount(axes.map((axis) => x.shape[axis]));
    const wide = isInteger(x.dtype) ? p.cast(x, isUnsigned(x.dtype) ? 'uint64' : 'int64') : x;
    return p.cast(p.div(p.sum(wide, axes), count), x.dtype);
  },
  gradient(g, { x, dy }) {
    const wide = g.cast(dy, isHalf(dy.dtype) ? 'float32' : dy.dtype); // The count may be too large for a half float.
    const [total, kept] = [g.extent(x), g.extent(dy)];
    const count =
      typeof total === 'number' && typeof kept === 'number'
        ? total / Math.max(kept, 1)
        : g.cast(g.binary('FloorDiv', total, g.binary('Maximum', g.size(kept), 1)), wide.dtype);
    return g.broadcastLike(g.cast(g.div(wide, count), dy.dtype), x);
  },
});

/** For each element, the product of the others that it is reduced with. It never divides, so zeros are safe. */
function productOfOthers(g: OpBuilder, x: Handle, axes: Handle): Handle {
  const rank = g.rank(x);
  const listed = g.binary('FloorMod', g.reshape(g.cast(axes, 'int32'), [-1, 1]), rank);
  const isReduced = g.op('Any', [g.op('Equal', [listed, g.range(rank)]), g.ints([0])]);
  const [reduced, kept] = [isReduced, g.op('LogicalNot', [isReduced])].map((mask) => g.cast(mask, 'int32'));
  const countBefore = (flags: Handle): Handle => g.op('Cumsum', [flags, g.size(0)], { exclusive: true });
  // Where each axis goes so that the reduced ones come first.
  const reducedCount = g.sum(reduced, [0]);
  const destination = g.select(isReduced, countBefore(reduced), g.add(countBefore(kept), reducedCount));
  const moved = g.op('Transpose', [x, g.op('InvertPermutation', [destination])]);
  const columns = g.reshape(moved, [g.extent(moved, 0, reducedCount), g.extent(moved, reducedCount)]);
  const running = (reverse: boolean): Handle => g.op('Cumprod', [columns, g.size(0)], { exclusive: true, reverse });
  const others = g.reshapeLike(g.mul(running(false), running(true)), moved);
  return g.reshapeLike(g.op('Transpose', [others, destination]), x);
}

export const Prod = reduction('Prod', {
  dtypes: NUMBERS,
  lower: 'mul',
  gradient: (g, { x, axes, dy }) => g.mul(dy, g.conj(productOfOthers(g, x, axes))),
});

/** Elements that tie for the extreme share its gradient. */
function extremeGradient(g: OpBuilder, { x, axes, y, dy }: Reduced): Handle {
  const isExtreme = g.cast(g.op('Equal', [x, y()]), x.dtype);
  return g.mul(isExtreme, g.div(dy, g.sum(isExtreme, axes, true)));
}

export const Max = reduction('Max', { dtypes: REALS, lower: 'max', gradient: extremeGradient });
export const Min = reduction('Min', { dtypes: REALS, lower: 'min', gradient: extremeGradient });
export const All = reduction('All', { lower: 'min' });
export const Any = reduction('Any', { lower: 'max' });

/** That of integers truncates. */
export const EuclideanNorm = reduction('EuclideanNorm', {
  dtypes: NUMBERS,
  lower(p, x, axes) {
    const wide = isInteger(x.dtype) ? p.cast(x, 'float64') : x;
    return p.cast(p.sqrt(p.sum(p.real(p.mul(wide, p.conj(wide))), axes)), x.dtype);
  },
  gradient: (g, { x, y, dy }) => g.mul(x, g.div(isComplex(dy.dtype) ? g.mul(g.add(dy, g.conj(dy)), 0.5) : dy, y())),
});

/** Half the sum of the squares. */
export const L2Loss = defineOp('L2Loss', {
  inputs: { t: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(FLOATS) },
  partialShapes: () => [[]],
  lower: (p, { t }) => [p.mul(p.sum(p.mul(t, t), range(t.shape.length)), 0.5)],
  gradient: (g, { inputs: { t }, dy }) => ({ t: g.mul(t, dy) }),
});

/** At a tie, the lower index wins. */
function argExtreme(name: string, combine: 'max' | 'min'): OpDef {
  return defineOp(name, {
    inputs: { input: 'T', dimension: 'Tidx' },
    outputs: { output: 'output_type' },
    attrs: {
      T: attr.type([...REALS, 'bool']),
      Tidx: attr.type(['int16', 'int32', 'int64'], 'int32'),
      output_type: attr.type(['int16', 'uint16', 'int32', 'int64'], 'int64'),
    },
    shapes({ input: { shape }, dimension }) {
      const given = singleInt(dimension);
      if (given === null) return [freeDims(Math.max(shape.length - 1, 0))];
      const axis = normalizeAxis(given, shape.length);
      if (shape[axis] === 0) throw invalidArgument(`axis ${given} is empty, so it has no extreme.`);
      return [shape.toSpliced(axis, 1)];
    },
    lower(p, { input, dimension }, { output_type }) {
      return [p.cast(p.argReduce(combine, input, normalizeAxis(p.int(dimension), input.shape.length)), output_type)];
    },
    gradient: null,
  });
}

export const ArgMax = argExtreme('ArgMax', 'max');
export const ArgMin = argExtreme('ArgMin', 'min');
