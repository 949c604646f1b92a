// TensorFlow 1's tensor arrays and stacks. A loaded graph uses tensor lists in their place where it can, so these run
// mostly in the backward loops of training graphs. A `flow` is a float that only puts the ops in order.

import { hostScalar, numbersOf } from '@haft/core/internal';
import { MAX_LIST_LENGTH } from '../define/bind.js';
import {
  ANY,
  attr,
  defineOp,
  type Host,
  invalidArgument,
  mergeDim,
  type OpDef,
  requireMinRank,
  requireRank,
  shapeFrom,
} from '../define/index.js';
import { buildOps, type OpBuilder } from '../gradients/op-builder.js';
import { TensorArray } from '../lists/tensor-array.js';
import { runOps, TensorList } from '../lists/tensor-list.js';
import type { Element } from '../lists/trie.js';
import { readInt } from './list.js';

function writeAll(host: Host, handle: Element, entries: (g: OpBuilder) => Iterable<[number, Element]>): void {
  const array = TensorArray.of(handle);
  buildOps(host.context, (g) => {
    for (const [index, value] of entries(g)) array.write(g, index, value);
    return [];
  });
}

export const TensorArrayV3 = defineOp('TensorArrayV3', {
  inputs: { size: 'int32' },
  outputs: { handle: 'resource', flow: 'float32' },
  attrs: {
    dtype: attr.type(ANY),
    element_shape: attr.shape(null),
    dynamic_size: attr.bool(false),
    clear_after_read: attr.bool(true),
    identical_element_shapes: attr.bool(false),
    tensor_array_name: attr.string(''),
  },
  isStateful: true,
  partialShapes: () => [[], []],
  *run(host, { size }, { dtype, element_shape: shape, dynamic_size }) {
    const list = new TensorList({ dtype, shape }, 0).resized(yield* readInt(size));
    return [new TensorArray(list, dynamic_size).wrap(host), host.context.createConstant(hostScalar(0, 'float32'))];
  },
  gradient: null,
});

export const TensorArrayGradV3 = defineOp('TensorArrayGradV3', {
  inputs: { handle: 'resource', flow_in: 'float32' },
  outputs: { grad_handle: 'resource', flow_out: 'float32' },
  attrs: { source: attr.string() },
  isStateful: true,
  partialShapes: ({ flow_in }) => [[], flow_in.shape],
  run: (host, { handle, flow_in }, { source }) => [
    TensorArray.of(handle).gradient(source).ref().wrap(host),
    flow_in.ref(),
  ],
  gradient: null,
});

/** As `TensorArrayGradV3`, for a batch of gradients: each element has further leading axes. */
export const TensorArrayGradWithShape = defineOp('TensorArrayGradWithShape', {
  inputs: { handle: 'resource', flow_in: 'float32', shape_to_prepend: 'int32' },
  outputs: { grad_handle: 'resource', flow_out: 'float32' },
  attrs: { source: attr.string() },
  isStateful: true,
  partialShapes({ flow_in, shape_to_prepend }) {
    shapeFrom(shape_to_prepend);
    return [[], flow_in.shape];
  },
  *run(host, { handle, flow_in, shape_to_prepend }, { source }) {
    const batchShape = numbersOf(yield shape_to_prepend);
    return [TensorArray.of(handle).gradient(source, batchShape).ref().wrap(host), flow_in.ref()];
  },
  gradient: null,
});

export const TensorArraySizeV3 = defineOp('TensorArraySizeV3', {
  inputs: { handle: 'resource', flow_in: 'float32' },
  outputs: { size: 'int32' },
  attrs: {},
  isStateful: true,
  partialShapes: () => [[]],
  run: (host, { handle }) => [host.context.createConstant(hostScalar(TensorArray.of(handle).list.length, 'int32'))],
  gradient: null,
});

export const TensorArrayReadV3 = defineOp('TensorArrayReadV3', {
  inputs: { handle: 'resource', index: 'int32', flow_in: 'float32' },
  outputs: { value: 'dtype' },
  attrs: { dtype: attr.type(ANY) },
  isStateful: true,
  partialShapes: () => [null],
  *run(host, { handle, index }, { dtype }) {
    const position = yield* readInt(index);
    return [runOps(host, (g) => TensorArray.of(handle, dtype).read(g, position, null))];
  },
});

export const TensorArrayGatherV3 = defineOp('TensorArrayGatherV3', {
  inputs: { handle: 'resource', indices: 'int32', flow_in: 'float32' },
  outputs: { value: 'dtype' },
  attrs: { dtype: attr.type(ANY), element_shape: attr.shape(null) },
  isStateful: true,
  partialShapes({ indices }, { element_shape }) {
    requireRank(indices, 1);
    return [element_shape && [indices.shape?.[0] ?? null, ...element_shape]];
  },
  *run(host, { handle, indices }, { dtype, element_shape }) {
    const array = TensorArray.of(handle, dtype);
    const positions = numbersOf(yield indices);
    const stack = (g: OpBuilder): unknown => {
      const rows = positions.map((position) => array.read(g, position, element_shape));
      return rows.length > 0 ? g.op('Pack', rows) : g.zeros([0, ...array.list.zeroShape(element_shape)], dtype);
    };
    return [runOps(host, stack)];
  },
});

export const TensorArrayConcatV3 = defineOp('TensorArrayConcatV3', {
  inputs: { handle: 'resource', flow_in: 'float32' },
  outputs: { value: 'dtype', lengths: 'int64' },
  attrs: { dtype: attr.type(ANY), element_shape_except0: attr.shape(null) },
  isStateful: true,
  partialShapes: (_, { element_shape_except0: inner }) => [inner && [null, ...inner], [null]],
  run(host, { handle }, { dtype, element_shape_except0: inner }) {
    const array = TensorArray.of(handle, dtype);
    const { length } = array.list;
    if (length > MAX_LIST_LENGTH) throw invalidArgument(`at most ${MAX_LIST_LENGTH} elements can be joined.`);
    return buildOps(host.context, (g) => {
      const parts = Array.from({ length }, (_, index) => array.read(g, index, null));
      const joined = length > 0 ? parts : [g.zeros(array.list.zeroShape(inner && [0, ...inner]), dtype)];
      const value = g.op('ConcatV2', [...joined, g.size(0)]);
      const lengths = parts.map((part) => part.shape[0]);
      return [value, g.ints(lengths, 'int64')] as Element[];
    });
  },
});

const writer = {
  outputs: { flow_out: 'float32' },
  attrs: { T: attr.type(ANY) },
  isStateful: true,
} as const;

export const TensorArrayWriteV3 = defineOp('TensorArrayWriteV3', {
  ...writer,
  inputs: { handle: 'resource', index: 'int32', value: 'T', flow_in: 'float32' },
  partialShapes: ({ flow_in }) => [flow_in.shape],
  *run(host, { handle, index, value, flow_in }) {
    const position = yield* readInt(index);
    writeAll(host, handle, () => [[position, value]]);
    return [flow_in.ref()];
  },
});

export const TensorArrayScatterV3 = defineOp('TensorArrayScatterV3', {
  ...writer,
  inputs: { handle: 'resource', indices: 'int32', value: 'T', flow_in: 'float32' },
  partialShapes({ indices, value, flow_in }) {
    requireRank(indices, 1);
    requireMinRank(value, 1);
    return [flow_in.shape];
  },
  *run(host, { handle, indices, value, flow_in }) {
    const positions = numbersOf(yield indices);
    mergeDim(positions.length, value.shape[0], 'the number of indices and the first size of value');
    writeAll(host, handle, (g) =>
      g.ops('Unpack', [value], { num: positions.length }).map((row, index) => [positions[index], row as Element]),
    );
    return [flow_in.ref()];
  },
});

export const TensorArraySplitV3 = defineOp('TensorArraySplitV3', {
  ...writer,
  inputs: { handle: 'resource', value: 'T', lengths: 'int64', flow_in: 'float32' },
  partialShapes({ value, lengths, flow_in }) {
    requireMinRank(value, 1);
    requireRank(lengths, 1);
    return [flow_in.shape];
  },
  run(host, { handle, value, lengths, flow_in }) {
    const [count] = lengths.shape;
    if (count === 0) mergeDim(value.shape[0], 0, 'the first size of value and the sum of lengths');
    else {
      writeAll(host, handle, (g) =>
        (g.ops('SplitV', [value, lengths, g.size(0)], { num_split: count }) as Element[]).entries(),
      );
    }
    return [flow_in.ref()];
  },
});

/** The array is freed with its last handle, so there is nothing to do. */
function closeOp(name: string): OpDef {
  return defineOp(name, {
    inputs: { handle: 'resource' },
    outputs: {},
    attrs: {},
    isStateful: true,
    run(_, { handle }) {
      TensorArray.of(handle);
      return [];
    },
    gradient: null,
  });
}

export const TensorArrayCloseV3 = closeOp('TensorArrayCloseV3');
export const StackCloseV2 = closeOp('StackCloseV2');

export const StackV2 = defineOp('StackV2', {
  inputs: { max_size: 'int32' },
  outputs: { handle: 'resource' },
  attrs: { elem_type: attr.type(ANY), stack_name: attr.string('') },
  isStateful: true,
  partialShapes: () => [[]],
  *run(host, { max_size }, { elem_type }) {
    const list = new TensorList({ dtype: elem_type, shape: null }, 0, undefined, yield* readInt(max_size));
    return [new TensorArray(list, true).wrap(host)];
  },
  gradient: null,
});

export const StackPushV2 = defineOp('StackPushV2', {
  inputs: { handle: 'resource', elem: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(ANY), swap_memory: attr.bool(false) },
  isStateful: true,
  partialShapes: ({ elem }) => [elem.shape],
  run(host, { handle, elem }) {
    writeAll(host, handle, () => [[TensorArray.of(handle).list.length, elem]]);
    return [elem.ref()];
  },
});

export const StackPopV2 = defineOp('StackPopV2', {
  inputs: { handle: 'resource' },
  outputs: { elem: 'elem_type' },
  attrs: { elem_type: attr.type(ANY) },
  isStateful: true,
  partialShapes: () => [null],
  run(host, { handle }, { elem_type }) {
    const stack = TensorArray.of(handle, elem_type);
    const last = stack.list.length - 1;
    if (last < 0) throw invalidArgument('the stack is empty.');
    const element = runOps(host, (g) => stack.read(g, last, null));
    stack.replace(stack.list.resized(last));
    return [element];
  },
});
