// Slicing. A slice of fixed size at a position that varies, as in a loop, compiles once and runs as a gather.

import type { Dims, Shape } from '@haft/core';
import { elementCount, isFullyKnown, numbersOf } from '@haft/core/internal';
import {
  attr,
  broadcastDims,
  defineOp,
  freeDims,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type OpBuilder,
  type Operand,
  perAxis,
  requireRank,
  shapeFrom,
} from '../define/index.js';
import { decodeSubscript, hasOnlyIndices, type Masks, maskAttrs, type Subscript } from './strided.js';

/** Takes `size` elements along `axis`, from the int64 scalar `start`. */
function gatherRun(p: Lowering, x: Node, axis: number, start: Node, size: number): Node {
  return size === x.shape[axis] ? x : p.gather(x, p.add(p.iota([size], 0, 'int64'), start), axis);
}

function elementAt(p: Lowering, vector: Node, position: number): Node {
  return p.cast(p.reshape(p.sliceAxis(vector, 0, position, 1), []), 'int64');
}

/** The gradient of any op that only picks elements: `pick` is applied to their positions, to see where each came from. */
export function scatterBack(g: OpBuilder, x: Handle, dy: Handle, pick: (positions: Handle) => Handle): Handle {
  const count = g.extent(x);
  const positions = pick(g.reshapeLike(g.range(count), x));
  return g.reshapeLike(g.op('UnsortedSegmentSum', [dy, positions, g.size(count)]), x);
}

/** A size of -1 takes the rest of its axis. */
export const Slice = defineOp('Slice', {
  inputs: { input: 'T', begin: 'Index', size: 'Index' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(), Index: attr.index() },
  shapes({ input: { shape }, begin, size }) {
    const sizes = perAxis(size, shape.length);
    const starts = perAxis(begin, shape.length, sizes.includes(-1) ? 'ints' : 'intsIfFixed');
    const taken = shape.map((whole, axis) => {
      const [start, count] = [starts[axis], sizes[axis]];
      const reach = (start ?? 0) + Math.max(count ?? 0, 0);
      if ((start ?? 0) < 0 || (count ?? 0) < -1 || reach > (whole ?? Infinity)) {
        throw invalidArgument(
          `begin ${start ?? '?'} and size ${count ?? '?'} do not fit axis ${axis} of size ${whole}.`,
        );
      }
      if (count !== -1) return count;
      return whole === null || start === null ? null : whole - start;
    });
    return [taken];
  },
  keepsHalves: true,
  lower(p, { input, begin }, _, [shape]) {
    const starts = p.fixedValue(begin);
    if (starts !== undefined) return [p.slice(input, numbersOf(starts), shape)];
    const sliced = shape.reduce((x, size, axis) => {
      const start = elementAt(p, begin, axis);
      p.checkIndices(start, input.shape[axis] - size + 1, `for size ${size} on axis ${axis}, begin`);
      return gatherRun(p, x, axis, start, size);
    }, input);
    return [sliced];
  },
  gradient(g, { inputs: { input, begin, size }, dy }) {
    if (g.knownInts(begin) === undefined) {
      return { input: scatterBack(g, input, dy, (positions) => g.op('Slice', [positions, begin, size])) };
    }
    const after = g.sub(g.sub(g.shape(input, begin.dtype), g.shape(dy, begin.dtype)), begin);
    return { input: g.op('Pad', [dy, g.op('Pack', [begin, after], { axis: 1 })]) };
  },
});

interface Bounds<T> {
  readonly begin: T;
  readonly end: T;
  readonly strides: T;
}

function inferSubscript(shape: Dims, bounds: Bounds<Operand>, masks: Masks): Subscript | undefined {
  const { begin, end, strides } = bounds;
  for (const bound of [begin, end, strides]) requireRank(bound, 1);
  const what = 'the lengths of begin, end and strides';
  const length = mergeDim(mergeDim(begin.shape[0], end.shape[0], what), strides.shape[0], what);
  if (length === null) return undefined;
  const read = hasOnlyIndices(length, masks) ? 'intsIfFixed' : 'ints';
  const unknown = freeDims(length);
  return decodeSubscript(shape, begin[read]() ?? unknown, end[read]() ?? unknown, strides.ints() ?? unknown, masks);
}

/** The windows of a subscript whose bounds are all known, as the builder's `slice` and `pad` take them. */
function fixedWindows(p: Lowering, shape: Shape, bounds: Bounds<Node>, masks: Masks): [number[], number[], number[]] {
  const { begin, end, strides } = bounds;
  const { windows } = decodeSubscript(shape, p.ints(begin), p.ints(end), p.ints(strides), masks);
  const column = (field: 'start' | 'size' | 'step'): number[] => windows.map((window) => window[field] as number);
  return [column('start'), column('size'), column('step')];
}

function indexAtRunTime(p: Lowering, input: Node, { begin, strides }: Bounds<Node>, masks: Masks): Node {
  const unknown = freeDims(begin.shape[0]);
  const { windows } = decodeSubscript(input.shape, unknown, unknown, p.ints(strides), masks);
  return windows.reduce((x, { start, size, step, indexedBy }, axis) => {
    const whole = x.shape[axis];
    if (indexedBy === undefined) {
      const only = (value: number, elsewhere: number): number[] =>
        x.shape.map((_, each) => (each === axis ? value : elsewhere));
      return p.slice(x, only(start as number, 0), x.shape.with(axis, size as number), only(step as number, 1));
    }
    const index = elementAt(p, begin, indexedBy);
    const isOutside = p.or(p.less(index, -whole), p.greaterEqual(index, whole));
    p.check(isOutside, `index {} is not in [${-whole}, ${whole}).`, index);
    return gatherRun(p, x, axis, p.select(p.less(index, 0), p.add(index, whole), index), 1);
  }, input);
}

/** The elements that a subscript picks, with the input's axes. */
function takeSubscript(p: Lowering, input: Node, bounds: Bounds<Node>, masks: Masks): Node {
  const varies = p.fixedValue(bounds.begin) === undefined || p.fixedValue(bounds.end) === undefined;
  if (varies && hasOnlyIndices(bounds.begin.shape[0], masks)) return indexAtRunTime(p, input, bounds, masks);
  return p.slice(input, ...fixedWindows(p, input.shape, bounds, masks));
}

const stridedAttrs = { T: attr.type(), Index: attr.type(['int16', 'int32', 'int64']), ...maskAttrs };

function masksOf({ begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask }: Masks): Masks {
  return { begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask };
}

export const StridedSlice = defineOp('StridedSlice', {
  inputs: { input: 'T', begin: 'Index', end: 'Index', strides: 'Index' },
  outputs: { output: 'T' },
  attrs: stridedAttrs,
  shapes: (inputs, masks) => [inferSubscript(inputs.input.shape, inputs, masks)?.shape ?? null],
  integers(inputs, masks) {
    const [values, { shape }] = [inputs.input.ints(), inputs.input];
    if (values === undefined || shape?.length !== 1) return undefined;
    const { start, size, step } = inferSubscript(shape, inputs as Bounds<Operand>, masks)?.windows[0] ?? {};
    if (start == null || size == null || step == null) return undefined;
    return Array.from({ length: size }, (_, index) => values[start + index * step]);
  },
  keepsHalves: true,
  lower: (p, inputs, masks, [shape]) => [p.reshape(takeSubscript(p, inputs.input, inputs, masks), shape)],
  gradient(g, { inputs: { input, begin, end, strides }, attrs, dy }) {
    const masks = masksOf(attrs);
    if (g.knownInts(begin) === undefined) {
      return { input: scatterBack(g, input, dy, (at) => g.op('StridedSlice', [at, begin, end, strides], masks)) };
    }
    const bounds = [begin, end, strides].map((bound) => g.cast(bound, 'int64'));
    return { input: g.op('StridedSliceGrad', [g.shape(input, 'int64'), ...bounds, dy], masks) };
  },
});

export const StridedSliceGrad = defineOp('StridedSliceGrad', {
  inputs: { shape: 'Index', begin: 'Index', end: 'Index', strides: 'Index', dy: 'T' },
  outputs: { output: 'T' },
  attrs: stridedAttrs,
  shapes(inputs, masks) {
    const shape = shapeFrom(inputs.shape);
    const sliced = isFullyKnown(shape) ? inferSubscript(shape, inputs, masks)?.shape : undefined;
    if (sliced) mergeDims(sliced, inputs.dy.shape, 'the shapes of the slice and of dy');
    return [shape];
  },
  keepsHalves: true,
  lower(p, inputs, attrs, [shape]) {
    const [starts, sizes, steps] = fixedWindows(p, shape, inputs, attrs);
    return [p.pad(p.reshape(inputs.dy, sizes), p.zeros([], attrs.T), shape, starts, steps)];
  },
  gradient: (g, { inputs: { begin, end, strides }, attrs, dy }) => ({
    dy: g.op('StridedSlice', [dy, begin, end, strides], masksOf(attrs)),
  }),
});

/** A copy of `input` with `value` in place of a slice, to whose shape it broadcasts. */
export const TensorStridedSliceUpdate = defineOp('TensorStridedSliceUpdate', {
  inputs: { input: 'T', begin: 'Index', end: 'Index', strides: 'Index', value: 'T' },
  outputs: { output: 'T' },
  attrs: stridedAttrs,
  shapes(inputs, masks) {
    const sliced = inferSubscript(inputs.input.shape, inputs, masks)?.shape;
    if (sliced) mergeDims(broadcastDims(inputs.value.shape, sliced), sliced, 'the shapes of value and of the slice');
    return [inputs.input.shape];
  },
  keepsHalves: true,
  lower(p, inputs, masks) {
    const { input, begin, end, strides, value } = inputs;
    const flat = [elementCount(input.shape)];
    const positions = takeSubscript(p, p.reshape(p.iota(flat, 0, 'int64'), input.shape), inputs, masks);
    const known = (bound: Node): Dims =>
      hasOnlyIndices(bound.shape[0], masks) ? freeDims(bound.shape[0]) : p.ints(bound);
    const { shape } = decodeSubscript(input.shape, known(begin), known(end), p.ints(strides), masks);
    const updated = p.scatter('replace', p.reshape(input, flat), positions, p.broadcastTo(value, shape as Shape));
    return [p.reshape(updated, input.shape)];
  },
  gradient: (g, { inputs: { begin, end, strides, value }, attrs, dy }) => ({
    input: () => g.op('TensorStridedSliceUpdate', [dy, begin, end, strides, g.zerosLike(value)], masksOf(attrs)),
    value: () => g.sumTo(g.op('StridedSlice', [dy, begin, end, strides], masksOf(attrs)), value),
  }),
});
