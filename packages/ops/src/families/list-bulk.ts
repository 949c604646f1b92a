// Between tensor lists and the dense tensors that hold many of their elements.

import type { DType, PartialShape } from '@haft/core';
import { numbersOf } from '@haft/core/internal';
import { MAX_LIST_LENGTH } from '../define/bind.js';
import {
  attr,
  defineOp,
  type Handle,
  type Host,
  invalidArgument,
  mergeDim,
  type OpBuilder,
  type OpDef,
  type Operand,
  range,
  requireMinRank,
  requireRank,
} from '../define/index.js';
import { buildOps } from '../gradients/op-builder.js';
import { elementShapeOf, inferElementShape } from '../lists/element-shape.js';
import { mergeShapes, runOps, TensorList } from '../lists/tensor-list.js';
import type { Element } from '../lists/trie.js';
import { elementAttrs, hintedShape, lengthOf, listOfType, readInt, sameList, shapedAttrs } from './list.js';

/** The elements at `indices`, stacked. */
function stackElements(host: Host, list: TensorList, indices: readonly number[], hint: PartialShape): Element {
  return runOps(host, (g) => {
    if (indices.length === 0) return g.zeros([0, ...list.zeroShape(hint)], list.spec.dtype);
    const elements = indices.map((index) => list.at(g, index, hint));
    return g.op('Pack', elements);
  });
}

/** A list with the rows of `tensor` set at `indices`. */
function withRows(host: Host, list: TensorList, indices: readonly number[], tensor: Element): Element {
  mergeDim(indices.length, tensor.shape[0], 'the number of indices and the first size of tensor');
  return runOps(host, (g) => {
    const rows = g.ops('Unpack', [tensor], { num: indices.length }) as Element[];
    return g.adopt([list.with(rows.map((row, position) => [indices[position], row])).wrap(host)])[0];
  });
}

function rowShape(g: OpBuilder, x: Handle): Handle {
  return g.op('StridedSlice', [g.shape(x), g.ints([1]), g.ints([0]), g.ints([1])], { end_mask: 1 });
}

/** The gradient of the rows of `tensor` that were scattered to `indices`. A row that a later one replaced has none. */
function gatherRows(g: OpBuilder, dy: Handle, indices: Handle, tensor: Handle): Handle {
  const gather = (list: Handle, like: Handle): Handle =>
    g.op('TensorListGather', [list, indices, rowShape(g, like)], { element_dtype: like.dtype });
  const count = g.extent(indices);
  const positions = g.range(count);
  const winners = gather(g.op('TensorListScatter', [positions, indices, g.size(-1)]), positions);
  const rows = g.reshape(gather(dy, tensor), [count, g.extent(tensor, 1)]);
  return g.reshapeLike(g.select(g.expandDims(g.op('Equal', [winners, positions]), 1), rows, 0), tensor);
}

/** The gradient of `list`, given that of its elements at `indices`, which may repeat. */
function scatterGradient(g: OpBuilder, list: Handle, indices: Handle, dy: Handle): Handle {
  const length = lengthOf(g, list);
  const totals = g.op('GatherV2', [g.op('UnsortedSegmentSum', [dy, indices, length]), indices, g.size(0)]);
  return g.op('TensorListScatterIntoExistingList', [g.zerosLike(list), totals, indices]);
}

function stackedShape(count: number | null, element: PartialShape): PartialShape {
  return element && [count, ...element];
}

/** The type of a list of the rows of `tensor`. Its own shape says nothing of elements that are set later. */
function rowsList(tensor: Operand<PartialShape>, hint: Operand<PartialShape>): ReturnType<typeof listOfType> {
  requireMinRank(tensor, 1);
  const shape = inferElementShape(hint);
  mergeShapes(shape, tensor.shape?.slice(1) ?? null);
  return listOfType(tensor.dtype, shape);
}

function emptyList(dtype: DType, shape: PartialShape, length = 0): TensorList {
  return new TensorList({ dtype, shape }, length);
}

export const TensorListFromTensor = defineOp('TensorListFromTensor', {
  inputs: { tensor: 'element_dtype', element_shape: 'shape_type' },
  outputs: { output_handle: 'variant' },
  attrs: shapedAttrs,
  partialShapes: ({ tensor, element_shape }) => [rowsList(tensor, element_shape)],
  *run(host, { tensor, element_shape }) {
    return [
      withRows(host, emptyList(tensor.dtype, elementShapeOf(yield element_shape)), range(tensor.shape[0]), tensor),
    ];
  },
  gradient: (g, { inputs: { tensor }, dy }) => ({
    tensor: g.reshapeLike(g.op('TensorListStack', [dy, rowShape(g, tensor)], { element_dtype: tensor.dtype }), tensor),
  }),
});

export const TensorListStack = defineOp('TensorListStack', {
  inputs: { input_handle: 'variant', element_shape: 'int32' },
  outputs: { tensor: 'element_dtype' },
  attrs: { ...elementAttrs, num_elements: attr.int(-1, { min: -1 }) },
  partialShapes: ({ input_handle, element_shape }, { num_elements }) => [
    stackedShape(num_elements < 0 ? null : num_elements, hintedShape(input_handle, element_shape)),
  ],
  *run(host, { input_handle, element_shape }, { element_dtype, num_elements }) {
    const list = TensorList.of(input_handle, element_dtype);
    if (num_elements >= 0) mergeDim(list.length, num_elements, "the list's length and num_elements");
    checkStackable(list.length);
    return [stackElements(host, list, range(list.length), elementShapeOf(yield element_shape))];
  },
  gradient: (g, { dy }) => ({ input_handle: g.op('TensorListFromTensor', [dy, g.size(-1)]) }),
  gradientIgnoresInputs: true,
});

/** A reserved list costs nothing however long it is, until each of its elements needs a handle. */
export function checkStackable(length: number): void {
  if (length > MAX_LIST_LENGTH)
    throw invalidArgument(`at most ${MAX_LIST_LENGTH} elements can be joined, not ${length}.`);
}

export const TensorListGather = defineOp('TensorListGather', {
  inputs: { input_handle: 'variant', indices: 'int32', element_shape: 'int32' },
  outputs: { values: 'element_dtype' },
  attrs: elementAttrs,
  partialShapes({ input_handle, indices, element_shape }) {
    requireRank(indices, 1);
    return [stackedShape(indices.shape?.[0] ?? null, hintedShape(input_handle, element_shape))];
  },
  *run(host, { input_handle, indices, element_shape }, { element_dtype }) {
    const list = TensorList.of(input_handle, element_dtype);
    return [stackElements(host, list, numbersOf(yield indices), elementShapeOf(yield element_shape))];
  },
  gradient: (g, { inputs: { input_handle, indices }, dy }) => ({
    input_handle: scatterGradient(g, input_handle, indices, dy),
  }),
});

function scatterOp(name: string, hasLength: boolean): OpDef {
  const inputs = { tensor: 'element_dtype', indices: 'int32', element_shape: 'shape_type' };
  return defineOp(name, {
    inputs: (hasLength ? { ...inputs, num_elements: 'int32' } : inputs) as Record<string, string>,
    outputs: { output_handle: 'variant' },
    attrs: shapedAttrs,
    partialShapes({ tensor, indices, element_shape }) {
      requireRank(indices, 1);
      return [rowsList(tensor, element_shape)];
    },
    *run(host, { tensor, indices, element_shape, num_elements }) {
      const length = hasLength ? yield* readInt(num_elements) : -1;
      const list = emptyList(tensor.dtype, elementShapeOf(yield element_shape), Math.max(length, 0));
      const positions = numbersOf(yield indices);
      if (length >= 0) for (const position of positions) list.checkIndex(position);
      return [withRows(host, list, positions, tensor)];
    },
    gradient: (g, { inputs: { tensor, indices }, dy }) => ({ tensor: gatherRows(g, dy, indices, tensor) }),
  });
}

export const TensorListScatter = scatterOp('TensorListScatter', false);
export const TensorListScatterV2 = scatterOp('TensorListScatterV2', true);

export const TensorListScatterIntoExistingList = defineOp('TensorListScatterIntoExistingList', {
  inputs: { input_handle: 'variant', tensor: 'element_dtype', indices: 'int32' },
  outputs: { output_handle: 'variant' },
  attrs: elementAttrs,
  partialShapes({ input_handle, tensor, indices }) {
    requireMinRank(tensor, 1);
    requireRank(indices, 1);
    return [sameList(input_handle)];
  },
  *run(host, { input_handle, tensor, indices }) {
    return [withRows(host, TensorList.of(input_handle), numbersOf(yield indices), tensor)];
  },
  gradient: (g, { inputs: { input_handle, tensor, indices }, dy }) => ({
    tensor: () => gatherRows(g, dy, indices, tensor),
    input_handle() {
      const cleared = g.op('TensorListScatterIntoExistingList', [dy, g.zerosLike(tensor), indices]);
      return g.op('TensorListResize', [cleared, lengthOf(g, input_handle)]);
    },
  }),
});

/** Joins the elements along their first axis, and gives each one's size there. `leading` has it for those not set. */
function concatElements(host: Host, list: TensorList, hint: PartialShape, leading: readonly number[]): Element[] {
  checkStackable(list.length);
  const declared = mergeShapes(list.spec.shape, hint);
  if (declared?.length === 0) throw invalidArgument('scalar elements cannot be joined: stack them.');
  const loose = new TensorList({ dtype: list.spec.dtype, shape: null }, 0);
  const inner = mergeShapes(declared?.slice(1) ?? null, list.elements.any()?.shape.slice(1) ?? null);
  return buildOps(host.context, (g) => {
    const zeros = (size: number | null): Handle => g.zeros(loose.zeroShape(inner && [size, ...inner]), list.spec.dtype);
    const parts = range(list.length).map(
      (index) => list.elements.get(index) ?? zeros(declared?.[0] ?? leading[index] ?? null),
    );
    const joined = g.op('ConcatV2', [...(parts.length === 0 ? [zeros(0)] : parts), g.size(0)]);
    const lengths = parts.map((part) => (part as Element).shape[0]);
    return [joined, g.ints(lengths, 'int64')] as Element[];
  });
}

function concatShapes(element: PartialShape): PartialShape[] {
  return [element && [null, ...element.slice(1)], [null]];
}

function splitGradient(g: OpBuilder, dy: Handle, lengths: Handle): Handle {
  return g.op('TensorListSplit', [dy, g.size(-1), lengths]);
}

export const TensorListConcat = defineOp('TensorListConcat', {
  inputs: { input_handle: 'variant' },
  outputs: { tensor: 'element_dtype', lengths: 'int64' },
  attrs: { ...elementAttrs, element_shape: attr.shape(null) },
  partialShapes: ({ input_handle }, { element_shape }) =>
    concatShapes(mergeShapes(input_handle.content?.shape ?? null, element_shape)),
  run: (host, { input_handle }, { element_dtype, element_shape }) =>
    concatElements(host, TensorList.of(input_handle, element_dtype), element_shape, []),
  gradient: (g, { outputs: [, lengths], dy }) => ({ input_handle: splitGradient(g, dy, lengths) }),
});

export const TensorListConcatV2 = defineOp('TensorListConcatV2', {
  inputs: { input_handle: 'variant', element_shape: 'shape_type', leading_dims: 'int64' },
  outputs: { tensor: 'element_dtype', lengths: 'int64' },
  attrs: shapedAttrs,
  partialShapes: ({ input_handle, element_shape }) => concatShapes(hintedShape(input_handle, element_shape)),
  *run(host, { input_handle, element_shape, leading_dims }, { element_dtype }) {
    const list = TensorList.of(input_handle, element_dtype);
    return concatElements(host, list, elementShapeOf(yield element_shape), numbersOf(yield leading_dims));
  },
  gradient: (g, { outputs: [, lengths], dy }) => ({ input_handle: splitGradient(g, dy, lengths) }),
});

export const TensorListSplit = defineOp('TensorListSplit', {
  inputs: { tensor: 'element_dtype', element_shape: 'shape_type', lengths: 'int64' },
  outputs: { output_handle: 'variant' },
  attrs: shapedAttrs,
  partialShapes({ tensor, element_shape, lengths }) {
    requireMinRank(tensor, 1);
    requireRank(lengths, 1);
    return [listOfType(tensor.dtype, inferElementShape(element_shape))];
  },
  *run(host, { tensor, element_shape, lengths }) {
    const list = emptyList(tensor.dtype, elementShapeOf(yield element_shape));
    const [count] = lengths.shape;
    if (count === 0) mergeDim(tensor.shape[0], 0, 'the first size of tensor and the sum of lengths');
    const split = (g: OpBuilder): Element => {
      const parts =
        count === 0 ? [] : (g.ops('SplitV', [tensor, lengths, g.size(0)], { num_split: count }) as Element[]);
      return g.adopt([list.with([...parts.entries()]).wrap(host)])[0];
    };
    return [runOps(host, split)];
  },
  gradient(g, { inputs: { tensor, lengths }, dy }) {
    const elementShape = g.op('ConcatV2', [g.ints([-1]), rowShape(g, tensor), g.size(0)]);
    return { tensor: g.op('TensorListConcatV2', [dy, elementShape, lengths], { element_dtype: tensor.dtype }) };
  },
});
