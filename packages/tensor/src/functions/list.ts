// Lists of tensors, which let a loop under `jit` collect a result from each iteration. A list is a `variant` tensor and
// never changes: each function gives a new one, which shares its elements with the old.

import type { DType, HostTensor, PartialShape } from '@haft/core';
import { hostScalar, invalidArgument } from '@haft/core/internal';
import type { Context } from '../execution/contexts.js';
import { apply, dispatch } from '../execution/dispatch.js';
import { integers, requireTensor, type Size } from '../execution/operands.js';
import { requireList, requireOptions } from '../support/checks.js';
import type { Tensor } from '../tensor.js';

/** A list of tensors of one dtype, which is itself a tensor. */
export type TensorList = Tensor<'variant'>;

/** What a new list will hold. */
export interface ListOptions {
  /** Of the elements. The default is float32. */
  readonly dtype?: DType;
  /** What every element's shape must fit. A trace knows only this much of what it reads from the list. */
  readonly shape?: PartialShape;
  readonly context?: Context;
}

const UNKNOWN = hostScalar(-1, 'int32');

function elementShape(shape: PartialShape | undefined, op: string): Tensor | HostTensor {
  if (shape != null) requireList(shape, op, 'shape');
  return shape
    ? integers(
        shape.map((size) => size ?? -1),
        op,
      )
    : UNKNOWN;
}

function elementAttrs(list: TensorList, op: string): { element_dtype: DType } {
  const { content } = requireTensor(list, op).handle;
  if (list.dtype !== 'variant' || content === undefined)
    throw invalidArgument(`${op}: expected a list, not ${list.dtype}.`);
  return { element_dtype: content.dtype };
}

/** A list with no elements. */
export function empty(options: ListOptions = {}): TensorList {
  requireOptions(options, 'empty');
  const { dtype = 'float32', shape, context } = options;
  return apply('EmptyTensorList', [elementShape(shape, 'EmptyTensorList'), UNKNOWN], { element_dtype: dtype }, context);
}

/** A list of `length` elements, which read as zeros until they are set. */
export function reserve(length: Size, options: ListOptions = {}): TensorList {
  requireOptions(options, 'reserve');
  const { dtype = 'float32', shape, context } = options;
  const op = 'TensorListReserve';
  return apply(op, [elementShape(shape, op), integers(length, op)], { element_dtype: dtype }, context);
}

/** The slices of `x` along its first axis. */
export function unstack(x: Tensor): TensorList {
  const op = 'TensorListFromTensor';
  return apply(op, [x, elementShape(requireTensor(x, op).partialShape?.slice(1), op)]);
}

/** The elements, which must have one shape, joined along a new first axis. */
export function stack<D extends DType = DType>(list: TensorList): Tensor<D> {
  return apply('TensorListStack', [list, UNKNOWN], elementAttrs(list, 'TensorListStack'));
}

/** The number of elements. */
export function length(list: TensorList): Tensor<'int32'> {
  return apply('TensorListLength', [requireTensor(list, 'TensorListLength')]);
}

/** The element at `index`. */
export function get<D extends DType = DType>(list: TensorList, index: Size): Tensor<D> {
  const op = 'TensorListGetItem';
  return apply(op, [list, integers(index, op), UNKNOWN], elementAttrs(list, op));
}

/** The list with `item` in place of the element at `index`. */
export function set(list: TensorList, index: Size, item: Tensor): TensorList {
  const op = 'TensorListSetItem';
  return apply(op, [requireTensor(list, op), integers(index, op), requireTensor(item, op)]);
}

/** The list with one more element at its end. */
export function push(list: TensorList, item: Tensor): TensorList {
  const op = 'TensorListPushBack';
  return apply(op, [requireTensor(list, op), requireTensor(item, op)]);
}

/** The list without its last element, and that element. */
export function pop<D extends DType = DType>(list: TensorList): [TensorList, Tensor<D>] {
  const op = 'TensorListPopBack';
  return dispatch(op, [list, UNKNOWN], elementAttrs(list, op)) as [TensorList, Tensor<D>];
}
