// Tensor lists, one element at a time. A list's gradient is a list of the same length.

import type { DType, PartialShape } from '@haft/core';
import { encodeNumbers, hostScalar, numbersOf } from '@haft/core/internal';
import {
  ANY,
  attr,
  defineOp,
  type Handle,
  invalidArgument,
  type OpBuilder,
  type Operand,
  type OutputShape,
  requireRank,
  type Steps,
} from '../define/index.js';
import { elementShapeOf, inferElementShape } from '../lists/element-shape.js';
import { mergeShapes, runOps, TensorList } from '../lists/tensor-list.js';
import type { Element } from '../lists/trie.js';

export const elementAttrs = { element_dtype: attr.type(ANY) };
export const shapedAttrs = { ...elementAttrs, shape_type: attr.index() };

export function listOfType(dtype: DType, shape: PartialShape): OutputShape {
  return { shape: [], content: { dtype, shape } };
}

export function sameList({ content }: Operand<PartialShape>): OutputShape {
  return { shape: [], content };
}

/** What the list and the op's own `element_shape` input say of an element. */
export function hintedShape(list: Operand<PartialShape>, hint: Operand<PartialShape>): PartialShape {
  return mergeShapes(list.content?.shape ?? null, inferElementShape(hint));
}

export function* readInt(handle: Element): Steps<number> {
  if (handle.numElements !== 1) throw invalidArgument(`expected one integer, not ${handle.numElements}.`);
  return numbersOf(yield handle)[0];
}

export function lengthOf(g: OpBuilder, list: Handle): Handle {
  return g.op('TensorListLength', [list]);
}

function itemOf(g: OpBuilder, list: Handle, index: Handle, like: Handle): Handle {
  return g.op('TensorListGetItem', [list, index, g.shape(like)], { element_dtype: like.dtype });
}

export const EmptyTensorList = defineOp('EmptyTensorList', {
  inputs: { element_shape: 'shape_type', max_num_elements: 'int32' },
  outputs: { handle: 'variant' },
  attrs: shapedAttrs,
  partialShapes: ({ element_shape }, { element_dtype }) => [
    listOfType(element_dtype, inferElementShape(element_shape)),
  ],
  *run(host, { element_shape, max_num_elements }, { element_dtype: dtype }) {
    const spec = { dtype, shape: elementShapeOf(yield element_shape) };
    return [new TensorList(spec, 0, undefined, yield* readInt(max_num_elements)).wrap(host)];
  },
  gradient: null,
});

export const TensorListReserve = defineOp('TensorListReserve', {
  inputs: { element_shape: 'shape_type', num_elements: 'int32' },
  outputs: { handle: 'variant' },
  attrs: shapedAttrs,
  partialShapes: ({ element_shape }, { element_dtype }) => [
    listOfType(element_dtype, inferElementShape(element_shape)),
  ],
  *run(host, { element_shape, num_elements }, { element_dtype: dtype }) {
    const empty = new TensorList({ dtype, shape: elementShapeOf(yield element_shape) }, 0);
    return [empty.resized(yield* readInt(num_elements)).wrap(host)];
  },
  gradient: null,
});

export const TensorListLength = defineOp('TensorListLength', {
  inputs: { input_handle: 'variant' },
  outputs: { length: 'int32' },
  attrs: {},
  partialShapes: () => [[]],
  run: (host, { input_handle }) => [
    host.context.createConstant(hostScalar(TensorList.of(input_handle).length, 'int32')),
  ],
  gradient: null,
});

export const TensorListElementShape = defineOp('TensorListElementShape', {
  inputs: { input_handle: 'variant' },
  outputs: { element_shape: 'shape_type' },
  attrs: { shape_type: attr.index() },
  partialShapes: () => [null],
  run(host, { input_handle }, { shape_type }) {
    const sizes = TensorList.of(input_handle).spec.shape?.map((size) => size ?? -1);
    return [host.context.createConstant(encodeNumbers(sizes ?? [-1], shape_type, sizes ? [sizes.length] : []))];
  },
  gradient: null,
});

export const TensorListResize = defineOp('TensorListResize', {
  inputs: { input_handle: 'variant', size: 'int32' },
  outputs: { output_handle: 'variant' },
  attrs: {},
  partialShapes: ({ input_handle }) => [sameList(input_handle)],
  *run(host, { input_handle, size }) {
    return [
      TensorList.of(input_handle)
        .resized(yield* readInt(size))
        .wrap(host),
    ];
  },
  gradient: (g, { inputs: { input_handle }, dy }) => ({
    input_handle: g.op('TensorListResize', [dy, lengthOf(g, input_handle)]),
  }),
});

export const TensorListPushBack = defineOp('TensorListPushBack', {
  inputs: { input_handle: 'variant', tensor: 'element_dtype' },
  outputs: { output_handle: 'variant' },
  attrs: elementAttrs,
  partialShapes: ({ input_handle }) => [sameList(input_handle)],
  run(host, { input_handle, tensor }) {
    const list = TensorList.of(input_handle);
    return [list.with([[list.length, tensor]]).wrap(host)];
  },
  gradient(g, { inputs, attrs: { element_dtype }, dy }) {
    const [input_handle, tensor] = g.ops('TensorListPopBack', [dy, g.shape(inputs.tensor)], { element_dtype });
    return { input_handle, tensor };
  },
});

export const TensorListPopBack = defineOp('TensorListPopBack', {
  inputs: { input_handle: 'variant', element_shape: 'int32' },
  outputs: { output_handle: 'variant', tensor: 'element_dtype' },
  attrs: elementAttrs,
  partialShapes: ({ input_handle, element_shape }) => [
    sameList(input_handle),
    hintedShape(input_handle, element_shape),
  ],
  *run(host, { input_handle, element_shape }, { element_dtype }) {
    const list = TensorList.of(input_handle, element_dtype);
    if (list.length === 0) throw invalidArgument('the list is empty.');
    const hint = elementShapeOf(yield element_shape);
    const last = runOps(host, (g) => list.at(g, list.length - 1, hint));
    return [list.resized(list.length - 1).wrap(host), last];
  },
  gradient: (g, { outputs, upstream }) => ({ input_handle: g.op('TensorListPushBack', g.orZeros(upstream, outputs)) }),
});

export const TensorListGetItem = defineOp('TensorListGetItem', {
  inputs: { input_handle: 'variant', index: 'int32', element_shape: 'int32' },
  outputs: { item: 'element_dtype' },
  attrs: elementAttrs,
  partialShapes: ({ input_handle, element_shape }) => [hintedShape(input_handle, element_shape)],
  *run(host, { input_handle, index, element_shape }, { element_dtype }) {
    const list = TensorList.of(input_handle, element_dtype);
    const position = yield* readInt(index);
    const hint = elementShapeOf(yield element_shape);
    return [runOps(host, (g) => list.at(g, position, hint))];
  },
  gradient: (g, { inputs: { input_handle, index }, dy }) => ({
    input_handle: g.op('TensorListSetItem', [g.zerosLike(input_handle), index, dy]),
  }),
});

export const TensorListSetItem = defineOp('TensorListSetItem', {
  inputs: { input_handle: 'variant', index: 'int32', item: 'element_dtype' },
  outputs: { output_handle: 'variant' },
  attrs: { ...elementAttrs, resize_if_index_out_of_bounds: attr.bool(false) },
  partialShapes({ input_handle, index }) {
    requireRank(index, 0);
    return [sameList(input_handle)];
  },
  *run(host, { input_handle, index, item }, { resize_if_index_out_of_bounds }) {
    const list = TensorList.of(input_handle);
    const position = yield* readInt(index);
    if (!resize_if_index_out_of_bounds) list.checkIndex(position);
    return [list.with([[position, item]]).wrap(host)];
  },
  gradient: (g, { inputs: { input_handle, index, item }, attrs, dy }) => ({
    item: () => itemOf(g, dy, index, item),
    input_handle() {
      const cleared = g.op('TensorListSetItem', [dy, index, g.zerosLike(item)]);
      return attrs.resize_if_index_out_of_bounds
        ? g.op('TensorListResize', [cleared, lengthOf(g, input_handle)])
        : cleared;
    },
  }),
});
