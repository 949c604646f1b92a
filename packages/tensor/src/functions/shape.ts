// Changing shapes, joining and splitting.

import type { DType } from '@haft/core';
import { apply, dispatch } from '../execution/dispatch.js';
import {
  integers,
  operand,
  operands,
  requireTensor,
  type ShapeLike,
  type Size,
  type TensorLike,
  unary,
  withIntegers,
} from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { allAxes, axisOf } from '../support/axes.js';
import { requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';
import type { Axes } from './reduce.js';

/** The shape as an int32 vector, which under `jit` also holds the sizes that are free. */
export function shapeOf(x: Tensor): Tensor<'int32'> {
  return unary('Shape', x);
}

/** The size of one axis: a number where it is known, and else a scalar tensor. Shapes may mix the two. */
export function sizeOf(x: Tensor, axis: number): Size {
  const shape = requireTensor(x, 'sizeOf').partialShape;
  return shape?.[axisOf(x, axis, 'sizeOf')] ?? shapeOf(x).slice(axis);
}

function withSizes<D extends DType>(op: string, x: Tensor<D>, sizes: ShapeLike): Tensor<D> {
  return withIntegers(sizes, op, (vector) => apply(op, [operand(x, op), vector]));
}

/** The same elements in another shape, at no cost. One size may be -1, and is then worked out. */
export function reshape<D extends DType>(x: Tensor<D>, shape: ShapeLike): Tensor<D> {
  return withSizes('Reshape', x, shape);
}

/** Inserts an axis of size 1, by default in front. */
export function expandDims<D extends DType>(x: Tensor<D>, axis = 0): Tensor<D> {
  return apply('ExpandDims', [operand(x, 'ExpandDims'), integers(axis, 'ExpandDims')]);
}

/** Removes the given axes, which must have size 1, or else all axes of size 1. */
export function squeeze<D extends DType>(x: Tensor<D>, axes: Axes = []): Tensor<D> {
  return apply('Squeeze', [operand(x, 'Squeeze')], { squeeze_dims: [axes].flat() });
}

/** Axis `i` of the result is axis `order[i]` of `x`. By default the axes are reversed. */
export function transpose<D extends DType>(x: Tensor<D>, order?: readonly number[]): Tensor<D> {
  const { rank } = order === undefined ? requireTensor(x, 'Transpose') : { rank: 0 };
  return withSizes('Transpose', x, order ?? Array.from({ length: rank }, (_, axis) => rank - 1 - axis));
}

/** Exchanges two axes. */
export function swapAxes<D extends DType>(x: Tensor<D>, first: number, second: number): Tensor<D> {
  const [a, b] = [first, second].map((axis) => axisOf(requireTensor(x, 'swapAxes'), axis, 'swapAxes'));
  const order = Array.from({ length: x.rank }, (_, axis) => axis);
  return transpose(x, order.with(a, b).with(b, a));
}

/** Repeats `x` along new leading axes and along its axes of size 1. */
export function broadcastTo<D extends DType>(x: Tensor<D>, shape: ShapeLike): Tensor<D> {
  return withSizes('BroadcastTo', x, shape);
}

/** Repeats the whole of `x` along each axis, as many times as `multiples` says. */
export function tile<D extends DType>(x: Tensor<D>, multiples: ShapeLike): Tensor<D> {
  return withSizes('Tile', x, multiples);
}

/** For each axis, how much to add before and after it. */
export type Padding = readonly (readonly [number, number])[] | Tensor;

/** Surrounds `x` with a constant, by default zero. */
export function pad<D extends DType>(x: Tensor<D>, amounts: Padding, value?: TensorLike<D>): Tensor<D> {
  if (value === undefined) return apply('Pad', [operand(x, 'Pad'), integers(amounts, 'Pad')]);
  const [input, constant] = operands([x, value], 'PadV2');
  return apply('PadV2', [input, integers(amounts, 'PadV2'), constant]);
}

/** Joins tensors along an existing axis, by default the first. */
export function concat<D extends DType>(parts: readonly TensorLike<D>[], axis = 0): Tensor<D> {
  return apply('ConcatV2', [...operands(parts, 'ConcatV2'), integers(axis, 'ConcatV2')]);
}

/** Joins tensors of one shape along a new axis, by default in front. */
export function stack<D extends DType>(parts: readonly TensorLike<D>[], axis = 0): Tensor<D> {
  return apply('Pack', operands(parts, 'Pack'), { axis });
}

/** Cuts an axis into a number of equal parts, or into parts of the given sizes, of which one may be -1. */
export function split<D extends DType>(x: Tensor<D>, parts: number | readonly number[], axis = 0): Tensor<D>[] {
  const [value, splitAxis] = [operand(x, 'Split'), integers(axis, 'Split')];
  const pieces = Array.isArray(parts)
    ? dispatch('SplitV', [value, integers(parts, 'SplitV'), splitAxis], { num_split: parts.length })
    : dispatch('Split', [splitAxis, value], { num_split: parts });
  return pieces as Tensor<D>[];
}

/** The opposite of `stack`: one tensor for each position along an axis, whose size must be known. */
export function unstack<D extends DType>(x: Tensor<D>, axis = 0): Tensor<D>[] {
  const index = axisOf(requireTensor(x, 'Unpack'), axis, 'Unpack');
  return dispatch('Unpack', [x], { axis, num: x.partialShape?.[index] ?? x.shape[index] }) as Tensor<D>[];
}

/** The options of `mirrorPad`. */
export interface MirrorPadOptions {
  /** `reflect`, the default, pads `[1, 2, 3]` to `[2, 1, 2, 3, 2]`, and `symmetric` to `[1, 1, 2, 3, 3]`. */
  readonly mode?: 'reflect' | 'symmetric';
}

/** Surrounds `x` with its mirror image. */
export function mirrorPad<D extends DType>(x: Tensor<D>, amounts: Padding, options: MirrorPadOptions = {}): Tensor<D> {
  requireOptions(options, 'mirrorPad');
  const given = options.mode ?? 'reflect';
  const mode = typeof given === 'string' ? given.toUpperCase() : given;
  return apply('MirrorPad', [operand(x, 'MirrorPad'), integers(amounts, 'MirrorPad')], { mode });
}

/** Reverses the order of the elements along the given axes, or along all. */
export function reverse<D extends DType>(x: Tensor<D>, axes?: Axes): Tensor<D> {
  return scope(() =>
    withSizes('ReverseV2', x, axes === undefined ? allAxes(requireTensor(x, 'reverse')) : [axes].flat()),
  );
}

/** Moves elements forward along each of `axes` by its shift. Those that pass the end come back in at the start. */
export function roll<D extends DType>(x: Tensor<D>, shifts: Size | readonly Size[], axes: Axes = 0): Tensor<D> {
  return scope(() => apply('Roll', [operand(x, 'Roll'), integers(shifts, 'Roll'), integers(axes, 'Roll')]));
}
