// The tensor list ops that can do with a fixed amount of room.

import type { Node } from '@haft/compiler';
import type { DType } from '@haft/core';
import { formatShape, invalidArgument, isFullyKnown, isOpaque } from '@haft/core/internal';
import { elementShapeOf } from '@haft/ops/internal';
import type { ModuleLowering } from './module-lowering.js';
import {
  conform,
  cover,
  type Form,
  formOf,
  List,
  type ListForm,
  type Lowered,
  leavesOf,
  mapLeaves,
  NotStatic,
} from './values.js';

type Attrs = Readonly<Record<string, unknown>> & { readonly element_dtype: DType };
/** Each gives its inputs the types that the op's schema does. */
type ListOp = (p: ModuleLowering, inputs: never, attrs: Attrs) => Lowered[];

const ELEMENTS = 'the elements of a list';

function declaredElement(p: ModuleLowering, dtype: DType, elementShape: Node): Form | undefined {
  const value = p.fixedValue(elementShape);
  const shape = value ? elementShapeOf(value) : null;
  return isFullyKnown(shape) && !isOpaque(dtype) ? { dtype, shape } : undefined;
}

function zeroList(p: ModuleLowering, length: number, element: Form | undefined): List {
  if (length < 0) throw invalidArgument(`the length must not be negative, but is ${length}.`);
  const form = { capacity: length, bound: length, element };
  return withLength(conform(p, undefined, form) as List, p.scalar(length, 'int32'), length);
}

function withLength({ form, items }: List, length: Node, bound: number): List {
  return new List({ ...form, bound }, length, items);
}

function withRoom(p: ModuleLowering, list: List, capacity: number, element: Form | undefined): List {
  return conform(p, list, cover(list.form, { capacity, bound: 0, element }, ELEMENTS)) as List;
}

/** The elements at `indices`, which may have any shape. */
function read(p: ModuleLowering, list: List, indices: Node, elementShape: Node, dtype: DType): Lowered {
  const items = list.items ?? withRoom(p, list, 0, declaredElement(p, dtype, elementShape)).items;
  if (items !== undefined) return mapLeaves(items, (leaf) => p.gather(leaf, indices, 0));
  const declared = formatShape(elementShapeOf(p.value(elementShape)));
  throw new NotStatic(`no element has been set, and their shape ${declared} is not known in full.`);
}

/** `values` has the shape of `indices` before that of an element. */
function write(p: ModuleLowering, list: List, indices: Node, values: Lowered, element: Form): List {
  const { form, length, items } = withRoom(p, list, 0, element);
  const updates = leavesOf(conform(p, values, form.element as Form, indices.shape));
  const written = mapLeaves(items as Lowered, (leaf) => p.scatter('replace', leaf, indices, updates.shift() as Node));
  return new List(form, length, written);
}

function rowForm({ dtype, shape }: Node): Form {
  return { dtype, shape: shape.slice(1) };
}

/** Elements beyond the old length read as zeros, although a pop may have left one there. */
function resized(p: ModuleLowering, list: List, length: number): List {
  const { form, items } = withRoom(p, list, length, undefined);
  const all = p.iota([form.capacity]);
  const kept = p.select(p.less(all, list.length), all, -1);
  const cleared = items && mapLeaves(items, (leaf) => p.gather(leaf, kept, 0));
  return new List({ ...form, bound: length }, p.scalar(length, 'int32'), cleared);
}

function grownToHold(p: ModuleLowering, list: List, indices: Node): List {
  const [needed, length] = [p.lengthToHold(indices), p.int(list.length)];
  return needed > length ? resized(p, list, needed) : list;
}

function scatterRows(p: ModuleLowering, [rows, indices, , count]: [Node, Node, Node, Node?]): List[] {
  const given = count === undefined ? -1 : p.int(count);
  const list = zeroList(p, given < 0 ? p.lengthToHold(indices) : given, rowForm(rows));
  return [write(p, list, indices, rows, rowForm(rows))];
}

/** Replaces the tensors at the bottom of lists of one form, and keeps the lengths. */
function combine(p: ModuleLowering, values: readonly Lowered[], reduce: (tensors: Node[]) => Node): Lowered {
  if (!(values[0] instanceof List)) return reduce(values as Node[]);
  const lists = values as List[];
  const lengths = lists.map((list) => list.length);
  const items = lists.flatMap((list) => list.items ?? []);
  const length = lengths.find((each) => p.fixedValue(each)) ?? lengths.reduce((a, b) => p.max(a, b));
  return new List(lists[0].form, length, items.length === 0 ? undefined : combine(p, items, reduce));
}

function sumLists(p: ModuleLowering, lists: List[]): Lowered[] {
  const form = lists.map(formOf).reduce((a, b) => cover(a, b, ELEMENTS)) as ListForm;
  const alike = lists.map((list) => conform(p, list, form));
  const add = (a: Node, b: Node): Node => p.cast(p.add(p.widen(a), p.widen(b)), a.dtype);
  return [combine(p, alike, (tensors) => tensors.reduce(add))];
}

const passOn = (_: ModuleLowering, inputs: Lowered[]): Lowered[] => inputs;

export const LIST_OPS: Readonly<Record<string, ListOp>> = {
  EmptyTensorList: (p, [shape]: [Node], { element_dtype }) => [
    zeroList(p, 0, declaredElement(p, element_dtype, shape)),
  ],
  TensorListReserve: (p, [shape, count]: [Node, Node], { element_dtype }) => [
    zeroList(p, p.int(count), declaredElement(p, element_dtype, shape)),
  ],
  TensorListFromTensor(p, [rows]: [Node]) {
    const [count] = rows.shape;
    return [new List({ capacity: count, bound: count, element: rowForm(rows) }, p.scalar(count, 'int32'), rows)];
  },
  TensorListScatter: scatterRows,
  TensorListScatterV2: scatterRows,

  TensorListLength: (_, [list]: [List]) => [list.length],
  TensorListResize: (p, [list, length]: [List, Node]) => [resized(p, list, p.int(length))],

  TensorListGetItem: (p, [list, index, shape]: [List, Node, Node], { element_dtype }) => [
    read(p, list, p.reshape(index, []), shape, element_dtype),
  ],
  TensorListGather: (p, [list, indices, shape]: [List, Node, Node], { element_dtype }) => [
    read(p, list, indices, shape, element_dtype),
  ],
  TensorListStack(p, [list, shape]: [List, Node], { element_dtype, num_elements }) {
    const count = num_elements === -1 ? p.int(list.length) : (num_elements as number);
    const { items } = list;
    if (items === undefined || items instanceof List) return [read(p, list, p.iota([count]), shape, element_dtype)];
    if (count > list.form.capacity) throw invalidArgument(`the list has fewer than ${count} elements.`);
    return [p.sliceAxis(items, 0, 0, count)];
  },
  TensorListPopBack(p, [list, shape]: [List, Node], { element_dtype }) {
    const last = p.sub(list.length, 1);
    return [withLength(list, last, Math.max(0, list.form.bound - 1)), read(p, list, last, shape, element_dtype)];
  },

  TensorListSetItem(p, [list, index, item]: [List, Node, Lowered], { resize_if_index_out_of_bounds }) {
    return [write(p, resize_if_index_out_of_bounds ? grownToHold(p, list, index) : list, index, item, formOf(item))];
  },
  TensorListScatterIntoExistingList: (p, [list, rows, indices]: [List, Node, Node]) => [
    write(p, p.fixedValue(indices) ? grownToHold(p, list, indices) : list, indices, rows, rowForm(rows)),
  ],
  TensorListPushBack(p, [list, item]: [List, Lowered]) {
    const bound = list.form.bound + 1;
    const written = write(p, withRoom(p, list, bound, undefined), list.length, item, formOf(item));
    return [withLength(written, p.add(list.length, 1), bound)];
  },
};

/** Ops that take lists as well as tensors. */
export const OPS_ON_LISTS: Readonly<Record<string, ListOp>> = {
  Identity: passOn,
  IdentityN: passOn,
  StopGradient: passOn,
  AddN: sumLists,
  ZerosLike: (p, lists: List[]) => [combine(p, lists, ([x]) => p.zeros(x.shape, x.dtype))],
};
