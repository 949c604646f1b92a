// Sorting and searching.

import type { DType } from '@haft/core';
import { areCompatible, formatShape, invalidArgument } from '@haft/core/internal';
import { apply, dispatch } from '../execution/dispatch.js';
import { integers, operand, requireTensor, type Size, type TensorLike, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { axisOf } from '../support/axes.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { reverse, shapeOf, swapAxes } from './shape.js';

/** The elements that `topK` chose, and where they were. */
export interface TopKResult<D extends DType> {
  readonly values: Tensor<D>;
  readonly indices: Tensor<'int32'>;
}

function swapWithLast<D extends DType>(x: Tensor<D>, axis: number): Tensor<D> {
  return axis === -1 ? x : swapAxes(x, axis, -1);
}

function lastSize(x: Tensor): Tensor<'int32'> {
  return shapeOf(x).slice(-1);
}

/** The `k` largest elements along an axis, by default the last, from the largest down. At a tie, the first comes first. */
export function topK<D extends DType>(x: Tensor<D>, k: Size, axis = -1): TopKResult<D> {
  return scope(() => {
    const found = dispatch('TopKV2', [swapWithLast(requireTensor(x, 'topK'), axis), integers(k, 'topK')]);
    const [values, indices] = found.map((each) => swapWithLast(each, axis));
    return { values, indices } as TopKResult<D>;
  });
}

/** The options of `sort` and `argSort`. */
export interface SortOptions {
  readonly descending?: boolean;
}

function sorted<D extends DType>(x: Tensor<D>, axis: number, { descending }: SortOptions): TopKResult<D> {
  const size = shapeOf(x).slice(axis);
  if (descending) return topK(x, size, axis);
  // Reversing before as well as after keeps equal elements in their order.
  const { values, indices } = topK(reverse(x, axis), size, axis);
  return { values: reverse(values, axis), indices: size.sub(1).sub(reverse(indices, axis)) };
}

/** Sorts along an axis, by default the last. NaN counts as the largest. */
export function sort<D extends DType>(x: Tensor<D>, axis = -1, options: SortOptions = {}): Tensor<D> {
  requireOptions(options, 'sort');
  return scope(() => sorted(requireAxis(x, axis, 'sort'), axis, options).values);
}

/** The positions that `sort` takes its elements from. Equal elements keep their order. */
export function argSort(x: Tensor, axis = -1, options: SortOptions = {}): Tensor<'int32'> {
  requireOptions(options, 'argSort');
  return scope(() => sorted(requireAxis(x, axis, 'argSort'), axis, options).indices);
}

function requireAxis<D extends DType>(x: Tensor<D>, axis: number, op: string): Tensor<D> {
  if (requireTensor(x, op).partialShape !== null) axisOf(x, axis, op);
  return x;
}

/** For each row of scores, whether its target class is among the `k` best. Ties all count. */
export function inTopK(scores: Tensor, targets: TensorLike, k: number): Tensor<'bool'> {
  return apply('InTopK', [operand(scores, 'InTopK'), integers(targets, 'InTopK')], { k });
}

/** What `unique` found. */
export interface UniqueResult<D extends DType> {
  /** In the order in which they first appear. */
  readonly values: Tensor<D>;
  /** For each of the input, its position in `values`. */
  readonly inverse: Tensor<'int32'>;
  readonly counts: Tensor<'int32'>;
}

/** The distinct elements of a vector, or the distinct slices along an axis, by default the first. */
export function unique<D extends DType>(x: Tensor<D>, axis = 0): UniqueResult<D> {
  const op = 'UniqueWithCountsV2';
  const [values, inverse, counts] = dispatch(op, [operand(x, op), integers([axis], op)]);
  return { values, inverse, counts } as UniqueResult<D>;
}

/** The coordinates of the elements that are true or not zero: a row for each, as `gatherNd` takes them. */
export function argWhere(x: Tensor): Tensor<'int32'> {
  return scope(() => unary('Where', x).cast('int32'));
}

/** As `argWhere`, but with a vector for each axis. */
export function nonzero(x: Tensor): Tensor<'int32'>[] {
  return scope(() => argWhere(x).unstack(1));
}

/** The options of `searchSorted`. */
export interface SearchSortedOptions {
  /** Whether a value goes before the elements that equal it, which is the default, or after them. */
  readonly side?: 'left' | 'right';
}

/**
 * Where each value would go in an ascending sequence. `sequence` is one vector, or has a sequence along its last axis
 * for each row of `values`.
 */
export function searchSorted<D extends DType>(
  sequence: Tensor<D>,
  values: Tensor<D>,
  options: SearchSortedOptions = {},
): Tensor<'int32'> {
  requireOptions(options, 'searchSorted');
  const { side = 'left' } = options;
  if (side !== 'left' && side !== 'right')
    throw invalidArgument(`searchSorted: side is 'left' or 'right', not ${describe(side)}.`);
  const shapes = [requireAxis(sequence, -1, 'searchSorted'), requireTensor(values, 'searchSorted')].map(
    (x) => x.partialShape,
  );
  const isShared = sequence.rank === 1;
  if (!isShared && !areCompatible(shapes[0]?.slice(0, -1) ?? null, shapes[1]?.slice(0, -1) ?? null)) {
    throw invalidArgument(`searchSorted: ${shapes.map(formatShape).join(' and ')} differ before their last axes.`);
  }
  return scope(() => {
    const rows = [sequence, values].map((x) => x.reshape(isShared ? [1, -1] : [-1, lastSize(x)]));
    return apply<'int32'>(side === 'left' ? 'LowerBound' : 'UpperBound', rows).reshape(shapeOf(values));
  });
}

/** For each element, how many of the ascending boundaries it has reached. Boundaries are rounded to float32. */
export function bucketize(x: Tensor, boundaries: readonly number[]): Tensor<'int32'> {
  return apply('Bucketize', [operand(x, 'Bucketize')], { boundaries });
}
