// Reductions of the slices that share a segment id.

import type { Reduction } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { integerRange, isComplex, isInteger } from '@haft/core/internal';
import {
  attr,
  type Dim,
  defineOp,
  type Handle,
  invalidArgument,
  type Lowering,
  type Node,
  NUMBERS,
  type OpBuilder,
  type OpDef,
  type Operand,
  REALS,
  requireRank,
  singleInt,
} from '../define/index.js';
import { sliceShape } from './partition.js';

const LARGEST: Readonly<Partial<Record<DType, number>>> = {
  float16: 65504,
  bfloat16: (2 - 2 ** -7) * 2 ** 127,
  float32: (2 - 2 ** -23) * 2 ** 127,
  float64: Number.MAX_VALUE,
};

/** What a segment with no slices holds, unless its op says otherwise. For an extreme it is finite. */
function emptyValue(combine: Reduction, dtype: DType): number | bigint {
  if (combine === 'add' || combine === 'mul') return combine === 'add' ? 0 : 1;
  if (isInteger(dtype)) return integerRange(dtype)[combine === 'max' ? 0 : 1];
  return (LARGEST[dtype] as number) * (combine === 'max' ? -1 : 1);
}

function combineInto(p: Lowering, combine: Reduction, base: Node, ids: Node, data: Node): Node {
  if (combine !== 'mul' || !isComplex(data.dtype)) return p.scatter(combine, base, ids, data);
  // Magnitudes multiply, and angles add.
  const wide = p.cast(data, 'complex128');
  const size = p.scatter('mul', p.full(base.shape, 1, 'float64'), ids, p.abs(wide));
  const angle = p.scatter('add', p.zeros(base.shape, 'float64'), ids, p.binary('atan2', p.imag(wide), p.real(wide)));
  return p.cast(p.complex(p.mul(size, p.unary('cos', angle)), p.mul(size, p.unary('sin', angle))), data.dtype);
}

/** How many slices each segment has, shaped to broadcast against a result of `shape`. */
export function segmentSizes(p: Lowering, ids: Node, shape: Shape): Node {
  const sizes = p.scatter('add', p.zeros([shape[0]], 'int32'), ids, p.full(ids.shape, 1, 'int32'));
  return p.reshape(sizes, [shape[0], ...shape.slice(1).map(() => 1)]);
}

export function segmentCount(operand: Operand): Dim {
  const count = singleInt(operand);
  if (count !== null && count < 0) throw invalidArgument(`${operand.name} must not be negative, but is ${count}.`);
  return count;
}

/** Fails the run unless the ids ascend within [0, count). */
export function checkSortedIds(p: Lowering, ids: Node, count: number): void {
  const pairs = ids.shape[0] - 1;
  if (pairs > 0) {
    const later = p.sliceAxis(ids, 0, 1, pairs);
    p.check(
      p.less(later, p.sliceAxis(ids, 0, 0, pairs)),
      'segment ids must ascend, but {} follows a larger one.',
      later,
    );
  }
  p.checkIndices(ids, count, 'segment id');
}

/** A segment reduction as its gradient sees it. */
interface Segmented {
  readonly data: Handle;
  readonly y: Handle;
  readonly dy: Handle;
  /** For each slice of `data`, its segment's row of `rows`, or zeros where its id is negative. */
  spread(rows: Handle): Handle;
  /** Applies an unsorted reduction to values that are shaped as `data`. */
  reduce(op: string, values: Handle): Handle;
}

function segmented(g: OpBuilder, data: Handle, ids: Handle, y: Handle, dy: Handle): Segmented {
  const count = g.dim(dy, 0);
  const spread = (rows: Handle): Handle => {
    const matrix = g.reshape(rows, [count, g.extent(rows, 1)]);
    const withZeroRow = g.op('Pad', [matrix, g.ints([0, 1, 0, 0], 'int32', [2, 2])]);
    const picks = g.select(g.binary('Less', ids, 0), g.size(count), g.cast(ids, 'int32'));
    return g.reshapeLike(g.op('GatherV2', [withZeroRow, picks, g.size(0)]), data);
  };
  return { data, y, dy, spread, reduce: (op, values) => g.op(op, [values, ids, g.size(count)]) };
}

interface SegmentKind {
  readonly dtypes: readonly DType[];
  readonly combine: Reduction;
  readonly isMean?: boolean;
  gradient(g: OpBuilder, segments: Segmented): Handle;
}

const SUM: SegmentKind = { dtypes: NUMBERS, combine: 'add', gradient: (_, { dy, spread }) => spread(dy) };

const MEAN: SegmentKind = {
  dtypes: NUMBERS,
  combine: 'add',
  isMean: true,
  gradient(g, { data, dy, spread, reduce }) {
    const sizes = reduce('UnsortedSegmentSum', g.broadcastLike(g.scalar(1, 'int32'), data));
    return spread(g.op('DivNoNan', [dy, g.cast(sizes, dy.dtype)]));
  },
};

const PRODUCT: SegmentKind = {
  dtypes: NUMBERS,
  combine: 'mul',
  // The product of the others: that of the segment's nonzero values, unless one of the others is zero.
  gradient(g, { data, dy, spread, reduce }) {
    const isZero = g.binary('Equal', data, 0);
    const zeros = g.cast(isZero, 'int32');
    const nonzero = g.select(isZero, 1, data);
    const others = g.div(spread(reduce('UnsortedSegmentProd', nonzero)), nonzero);
    const hasOtherZero = g.op('Greater', [spread(reduce('UnsortedSegmentSum', zeros)), zeros]);
    return g.select(hasOtherZero, 0, g.mul(spread(dy), g.conj(others)));
  },
};

/** Values that tie for the extreme share its gradient. */
function extremeGradient(g: OpBuilder, { data, y, dy, spread, reduce }: Segmented): Handle {
  const isExtreme = g.op('Equal', [data, spread(y)]);
  const ties = reduce('UnsortedSegmentSum', g.cast(isExtreme, dy.dtype));
  return g.select(isExtreme, spread(g.op('DivNoNan', [dy, ties])), 0);
}

const MAX: SegmentKind = { dtypes: REALS, combine: 'max', gradient: extremeGradient };
const MIN: SegmentKind = { dtypes: REALS, combine: 'min', gradient: extremeGradient };

/** Where the ids need not be sorted, a slice whose id is negative is dropped. */
function withCount(name: string, { dtypes, combine, gradient }: SegmentKind, order: 'sorted' | 'unsorted'): OpDef {
  return defineOp(name, {
    inputs: { data: 'T', segment_ids: 'Tindices', num_segments: 'Tnumsegments' },
    outputs: { output: 'T' },
    attrs: {
      T: attr.type(dtypes),
      Tindices: attr.type(['int16', 'int32', 'int64']),
      Tnumsegments: attr.index('int32'),
    },
    shapes({ data, segment_ids, num_segments }) {
      if (order === 'sorted') requireRank(segment_ids, 1);
      return [[segmentCount(num_segments), ...sliceShape(data, segment_ids)]];
    },
    lower(p, { data, segment_ids }, { T }, [shape]) {
      const ids = p.cast(segment_ids, 'int64');
      if (order === 'sorted') checkSortedIds(p, ids, shape[0]);
      else p.check(p.greaterEqual(ids, shape[0]), `segment id {} is not below num_segments, ${shape[0]}.`, ids);
      return [combineInto(p, combine, p.full(shape, emptyValue(combine, T), data.dtype), segment_ids, data)];
    },
    gradient: (g, { inputs: { data, segment_ids }, y, dy }) => ({
      data: gradient(g, segmented(g, data, segment_ids, y, dy)),
    }),
  });
}

export const UnsortedSegmentSum = withCount('UnsortedSegmentSum', SUM, 'unsorted');
export const UnsortedSegmentProd = withCount('UnsortedSegmentProd', PRODUCT, 'unsorted');
export const UnsortedSegmentMax = withCount('UnsortedSegmentMax', MAX, 'unsorted');
export const UnsortedSegmentMin = withCount('UnsortedSegmentMin', MIN, 'unsorted');
export const SegmentSumV2 = withCount('SegmentSumV2', SUM, 'sorted');
export const SegmentProdV2 = withCount('SegmentProdV2', PRODUCT, 'sorted');
export const SegmentMaxV2 = withCount('SegmentMaxV2', MAX, 'sorted');
export const SegmentMinV2 = withCount('SegmentMinV2', MIN, 'sorted');

/** The last id decides how many segments there are. One with no slices is 0, or 1 for a product. */
function upToLastId(name: string, { dtypes, combine, isMean, gradient }: SegmentKind): OpDef {
  return defineOp(name, {
    inputs: { data: 'T', segment_ids: 'Tindices' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(dtypes), Tindices: attr.index() },
    shapes({ data, segment_ids }) {
      requireRank(segment_ids, 1);
      return [[null, ...sliceShape(data, segment_ids)]];
    },
    lower(p, { data, segment_ids: ids }) {
      const shape = data.shape.with(0, p.lengthToHold(ids));
      checkSortedIds(p, ids, shape[0]);
      const empty = p.full(shape, combine === 'mul' ? 1 : 0, data.dtype);
      // An extreme starts from any one of its segment's slices.
      const base = combine === 'max' || combine === 'min' ? p.scatter('replace', empty, ids, data) : empty;
      const combined = combineInto(p, combine, base, ids, data);
      if (!isMean) return [combined];
      const wide = isInteger(data.dtype) && data.dtype !== 'uint64' ? 'int64' : data.dtype;
      return [p.cast(p.div(p.cast(combined, wide), p.cast(p.max(segmentSizes(p, ids, shape), 1), wide)), data.dtype)];
    },
    gradient: (g, { inputs: { data, segment_ids }, y, dy }) => ({
      data: gradient(g, segmented(g, data, segment_ids, y, dy)),
    }),
  });
}

export const SegmentSum = upToLastId('SegmentSum', SUM);
export const SegmentMean = upToLastId('SegmentMean', MEAN);
export const SegmentProd = upToLastId('SegmentProd', PRODUCT);
export const SegmentMax = upToLastId('SegmentMax', MAX);
export const SegmentMin = upToLastId('SegmentMin', MIN);
