// Picking parts of a tensor.

import type { DType } from '@haft/core';
import {
  areCompatible,
  decodeNumbers,
  encodeNumbers,
  formatShape,
  invalidArgument,
  isFullyKnown,
  isInteger,
} from '@haft/core/internal';
import { apply } from '../execution/dispatch.js';
import {
  integers,
  operand,
  operands,
  requireTensor,
  type ShapeLike,
  type Size,
  type TensorLike,
  unary,
} from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { shapeOf, swapAxes } from './shape.js';

/** From `start` up to `stop`, in steps. A bound that is null or missing is open, and a negative one counts from the end. */
export type SliceRange = readonly [start?: Size | null, stop?: Size | null, step?: Size];

/**
 * What to take from an axis: an index (a number or a scalar tensor), which removes the axis; a range; `null` for a new
 * axis of size 1; or text in NumPy's notation, which may cover several axes: `'1:3, ::-1, ..., None'`.
 */
export type Subscript = Size | SliceRange | null | string;

type Entry = Size | SliceRange | null | '...';

/** The masks of a `StridedSlice` have a bit for each entry. */
const MOST_ENTRIES = 31;
const INDEX = /^[+-]?\d+$/;

function parseEntry(text: string): Entry {
  if (text === '...') return text;
  if (text === 'None' || text === 'newaxis') return null;
  if (INDEX.test(text)) return Number(text);
  const bounds = text.split(':').map((bound) => bound.trim());
  if (bounds.length < 2 || bounds.length > 3 || !bounds.every((bound) => bound === '' || INDEX.test(bound))) {
    throw invalidArgument(`slice: '${text}' is not an index, a range such as '1:5:2', '...' or 'None'.`);
  }
  const [start, stop, step] = bounds.map((bound) => (bound === '' ? undefined : Number(bound)));
  return [start, stop, step];
}

function toEntries(part: Subscript): Entry[] {
  if (typeof part === 'string') return part.split(',').map((text) => parseEntry(text.trim()));
  const isRange = Array.isArray(part) && part.length <= 3;
  if (part === null || typeof part === 'number' || part instanceof Tensor || isRange) return [part];
  throw invalidArgument(`slice: expected an index, [start, stop, step], null or text, not ${describe(part)}.`);
}

function isRange(entry: Entry): entry is SliceRange {
  return Array.isArray(entry);
}

/** Indexes as NumPy does: `x.slice(0, [1, 3])` and `x.slice('0, 1:3')` are both `x[0, 1:3]`. Axes left over stay whole. */
export function slice<D extends DType>(x: Tensor<D>, ...subscript: Subscript[]): Tensor<D> {
  const entries = subscript.flatMap(toEntries);
  if (entries.length > MOST_ENTRIES) throw invalidArgument(`slice: a subscript has at most ${MOST_ENTRIES} entries.`);
  const isIndex = (entry: Entry): entry is Size => typeof entry === 'number' || entry instanceof Tensor;
  const mask = (test: (entry: Entry) => boolean): number =>
    entries.reduce<number>((bits, entry, position) => (test(entry) ? bits | (1 << position) : bits), 0);
  const masks = {
    begin_mask: mask((entry) => isRange(entry) && entry[0] == null),
    end_mask: mask((entry) => isRange(entry) && entry[1] == null),
    ellipsis_mask: mask((entry) => entry === '...'),
    new_axis_mask: mask((entry) => entry === null),
    shrink_axis_mask: mask(isIndex),
  };
  return scope(() => {
    const next = (index: Size): Size => (typeof index === 'number' ? index + 1 : index.add(1));
    const rows = entries.map((entry): Size[] => {
      if (isIndex(entry)) return [entry, next(entry), 1];
      return isRange(entry) ? [entry[0] ?? 0, entry[1] ?? 0, entry[2] ?? 1] : [0, 0, 1];
    });
    // The three vectors must share a dtype, and int64 holds any bound.
    const widen = (bound: Size): Tensor | bigint =>
      bound instanceof Tensor ? checkedIndex(bound) : checkedBound(bound);
    const vector = (column: number): ReturnType<typeof integers> => {
      const bounds = rows.map((row) => widen(row[column]));
      return bounds.length === 0 ? operand([], 'slice', 'int64') : integers(bounds as TensorLike, 'slice');
    };
    return apply('StridedSlice', [operand(x, 'StridedSlice'), vector(0), vector(1), vector(2)], masks);
  });
}

function checkedBound(bound: number): bigint {
  if (!Number.isSafeInteger(bound)) throw invalidArgument(`slice: ${describe(bound)} is not a whole number.`);
  return BigInt(bound);
}

function checkedIndex(index: Tensor): Tensor {
  if (index.dtype.includes('int') && (index.partialShape?.length ?? 0) === 0) return index.cast('int64');
  throw invalidArgument(
    `slice: a tensor index must be an integer scalar, not ${index.dtype} of rank ${index.rank}. Use gather.`,
  );
}

/** The options of `gather`. */
export interface GatherOptions {
  /** The default is the first axis after the batch axes. */
  readonly axis?: number;
  /** How many leading axes `x` and `indices` share, so that each item of the batch has indices of its own. */
  readonly batchDims?: number;
}

/** Picks slices along an axis, which the axes of `indices` then replace. An index out of range throws. */
export function gather<D extends DType>(x: Tensor<D>, indices: TensorLike, options: GatherOptions = {}): Tensor<D> {
  requireOptions(options, 'gather');
  const { batchDims = 0, axis = batchDims } = options;
  const inputs = [operand(x, 'GatherV2'), integers(indices, 'GatherV2'), integers(axis, 'GatherV2')];
  return apply('GatherV2', inputs, { batch_dims: batchDims });
}

/** Picks the elements or slices at coordinates, which the last axis of `indices` holds. One out of range throws. */
export function gatherNd<D extends DType>(x: Tensor<D>, indices: TensorLike): Tensor<D> {
  return apply('GatherNd', [operand(x, 'GatherNd'), integers(indices, 'GatherNd')]);
}

/** Picks elements along an axis, by default the last, as `argSort` numbers them. The other axes of the two must match. */
export function takeAlongAxis<D extends DType>(x: Tensor<D>, indices: Tensor, axis = -1): Tensor<D> {
  const [rank, indicesRank] = [x, indices].map((each) => requireTensor(each, 'takeAlongAxis').rank);
  if (rank !== indicesRank) throw invalidArgument(`takeAlongAxis: x has rank ${rank}, but indices ${indicesRank}.`);
  return scope(() => {
    const picked = gather(swapAxes(x, axis, -1), swapAxes(indices, axis, -1), { batchDims: rank - 1 });
    return swapAxes(picked, axis, -1);
  });
}

/** The elements or slices where `mask`, which has the shape of the leading axes of `x`, is true. */
export function booleanMask<D extends DType>(x: Tensor<D>, mask: Tensor): Tensor<D> {
  const [shape, maskShape] = [x, mask].map((each) => requireTensor(each, 'booleanMask').partialShape);
  const leading = shape?.slice(0, mask.rank) ?? null;
  if (mask.dtype !== 'bool' || !areCompatible(leading, maskShape)) {
    const seen = `${mask.dtype}${formatShape(maskShape)}`;
    throw invalidArgument(`booleanMask: the mask is ${seen}, but must be bool${formatShape(leading)}.`);
  }
  return scope(() => {
    if (isFullyKnown(leading) && isFullyKnown(maskShape)) return gatherNd(x, unary('Where', mask));
    // `Select` does not broadcast, so it compares the free sizes once they are known.
    const model = apply('Fill', [slice(shapeOf(x), [0, mask.rank]), operand(false, 'Fill')]);
    return gatherNd(x, unary('Where', apply('Select', [mask, mask, model])));
  });
}

/** The opposite of `gatherNd`: zeros of `shape`, with `updates` added at the coordinates. */
export function scatterNd<D extends DType>(indices: TensorLike, updates: Tensor<D>, shape: ShapeLike): Tensor<D> {
  return scope(() => {
    // The two must share a dtype.
    const [coordinates, sizes] = [indices, shape].map((values) => {
      const given = integers(values, 'ScatterNd');
      if (!isInteger(given.dtype)) return given;
      return given instanceof Tensor ? given.cast('int64') : encodeNumbers(decodeNumbers(given), 'int64', given.shape);
    });
    return apply('ScatterNd', [coordinates, operand(updates, 'ScatterNd'), sizes]);
  });
}

const SCATTER_OPS = new Map([
  ['replace', 'TensorScatterUpdate'],
  ['add', 'TensorScatterAdd'],
  ['sub', 'TensorScatterSub'],
  ['max', 'TensorScatterMax'],
  ['min', 'TensorScatterMin'],
]);

/** The options of `tensorScatter`. */
export interface ScatterOptions {
  /** How an update meets the element that is there. The default is `replace`, where the last update wins. */
  readonly combine?: 'replace' | 'add' | 'sub' | 'max' | 'min';
}

/** A copy of `x` with `updates` written at coordinates, which are as for `gatherNd`. */
export function tensorScatter<D extends DType>(
  x: Tensor<D>,
  indices: TensorLike,
  updates: TensorLike<D>,
  options: ScatterOptions = {},
): Tensor<D> {
  requireOptions(options, 'tensorScatter');
  const { combine = 'replace' } = options;
  const op = SCATTER_OPS.get(combine);
  if (op === undefined) {
    throw invalidArgument(
      `tensorScatter: combine is one of ${[...SCATTER_OPS.keys()].join(', ')}, not ${describe(combine)}.`,
    );
  }
  const [base, values] = operands([x, updates], op);
  return apply(op, [base, integers(indices, op), values]);
}
