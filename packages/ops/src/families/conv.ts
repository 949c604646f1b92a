// Convolutions, and their transposes in the image and in the filter. Each of the three is the gradient of the others.

import type { ConvParams } from '@haft/compiler/internal';
import type { Attrs, Dims, PartialShape, Shape } from '@haft/core';
import { formatShape } from '@haft/core/internal';
import {
  type AttrSpecs,
  attr,
  defineOp,
  FLOATS,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  productOf,
} from '../define/index.js';
import { ImageLayout, placeWindow, sizesOfRank, volumeAttrs, type WindowAttrs, withRank } from './window.js';

/** A kind of convolution: its three ops, and what sets it apart. */
interface ConvKind {
  readonly names: { readonly forward: string; readonly input: string; readonly filter: string };
  readonly rank: number;
  /** The filter is `[…taps, channels, multiplier]`, and each channel is a group of its own. */
  readonly isDepthwise?: boolean;
  readonly attrs: AttrSpecs;
}

interface Geometry {
  readonly layout: ImageLayout;
  /** In the op's own layout. */
  readonly output: Dims;
  /** Meaningful once all sizes are known, as is `filter`: the shape that the primitives take. */
  readonly params: ConvParams;
  readonly filter: Shape;
}

function groupCount(kind: ConvKind, channels: number | null, [perGroup, outputs]: Dims): number {
  if (kind.isDepthwise) return mergeDim(channels, perGroup, 'the channels of the input and of the filter') ?? 1;
  if (channels === null || perGroup === null) return 1;
  if (perGroup === 0 || channels === 0 || channels % perGroup !== 0) {
    throw invalidArgument(`the input has ${channels} channels, which is no multiple of the filter's ${perGroup}.`);
  }
  const groups = channels / perGroup;
  if (outputs !== null && outputs % groups !== 0) {
    throw invalidArgument(`the filter's ${outputs} output channels do not divide into ${groups} groups.`);
  }
  return groups;
}

function geometry(kind: ConvKind, image: Dims, filter: Dims, given: Readonly<Record<string, unknown>>): Geometry {
  const attrs = given as unknown as Required<WindowAttrs>;
  const layout = new ImageLayout(kind.rank, attrs.data_format);
  const strides = layout.spatial('strides', attrs.strides);
  const dilations = layout.spatial('dilations', attrs.dilations);
  const sizes = layout.toLast(image);
  const [taps, depths] = [filter.slice(0, -2), filter.slice(-2)];
  if (taps.includes(0)) throw invalidArgument(`the filter ${formatShape(filter)} has no taps.`);
  const groups = groupCount(kind, sizes[kind.rank - 1], depths);
  const outputChannels = kind.isDepthwise ? productOf(depths) : depths[1];
  const spans = taps.map((count, axis) => count && (count - 1) * dilations[axis] + 1);
  const placed = placeWindow(sizes.slice(1, -1), spans, strides, layout.fixedPadding(attrs));
  return {
    layout,
    output: layout.fromLast([sizes[0], ...placed.sizes, outputChannels]),
    params: { strides, dilations, padBefore: placed.padBefore, groups },
    filter: (kind.isDepthwise ? [...taps, 1, outputChannels] : filter) as Shape,
  };
}

function checkGradientShape(kind: ConvKind, { output }: Geometry, dy: Operand<PartialShape>): void {
  mergeDims(output, withRank(dy, kind.rank), `the shapes of the convolution's output and of ${dy.name}`);
}

function emit(
  p: Lowering,
  primitive: 'conv' | 'convInputGrad' | 'convFilterGrad',
  params: ConvParams,
  operands: readonly Node[],
  shape: Shape,
): Node {
  const { dtype } = operands[0];
  const isEmpty = [shape, ...operands.map((operand) => operand.shape)].some((sizes) => sizes.includes(0));
  return isEmpty ? p.zeros(shape, dtype) : p.emit(primitive, params, operands, { dtype, shape });
}

function forwardOp(kind: ConvKind): OpDef {
  const { names, rank } = kind;
  return defineOp(names.forward, {
    inputs: { input: 'T', filter: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes: ({ input, filter }, attrs) => [
      geometry(kind, withRank(input, rank), withRank(filter, rank), attrs).output,
    ],
    lower(p, inputs, attrs, [shape]) {
      const { layout, params, filter } = geometry(kind, inputs.input.shape, inputs.filter.shape, attrs);
      const operands = [layout.imageToLast(p, inputs.input), p.reshape(inputs.filter, filter)];
      return [layout.imageFromLast(p, emit(p, 'conv', params, operands, layout.toLast(shape)))];
    },
    gradient: (g, { inputs: { input, filter }, attrs, dy }) => ({
      input: () => g.op(names.input, [g.shape(input), filter, dy], attrs as Attrs),
      filter: () => g.op(names.filter, [input, g.shape(filter), dy], attrs as Attrs),
    }),
  });
}

function inputGradientOp(kind: ConvKind, sizesType: 'int32' | 'Tshape' = 'int32'): OpDef {
  const { names, rank } = kind;
  return defineOp(names.input, {
    inputs: { input_sizes: sizesType, filter: 'T', out_backprop: 'T' },
    outputs: { output: 'T' },
    attrs: sizesType === 'int32' ? kind.attrs : { ...kind.attrs, Tshape: attr.index('int32') },
    partialShapes({ input_sizes, filter, out_backprop }, attrs) {
      const image = sizesOfRank(input_sizes, rank);
      checkGradientShape(kind, geometry(kind, image, withRank(filter, rank), attrs), out_backprop);
      return [image];
    },
    lower(p, inputs, attrs, [shape]) {
      const { layout, params, filter } = geometry(kind, shape, inputs.filter.shape, attrs);
      const operands = [layout.imageToLast(p, inputs.out_backprop), p.reshape(inputs.filter, filter)];
      return [layout.imageFromLast(p, emit(p, 'convInputGrad', params, operands, layout.toLast(shape)))];
    },
    gradient: (g, { inputs: { filter, out_backprop }, attrs, dy }) => ({
      filter: () => g.op(names.filter, [dy, g.shape(filter), out_backprop], attrs as Attrs),
      out_backprop: () => g.op(names.forward, [dy, filter], attrs as Attrs),
    }),
  });
}

function filterGradientOp(kind: ConvKind): OpDef {
  const { names, rank } = kind;
  return defineOp(names.filter, {
    inputs: { input: 'T', filter_sizes: 'int32', out_backprop: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes({ input, filter_sizes, out_backprop }, attrs) {
      const filter = sizesOfRank(filter_sizes, rank);
      checkGradientShape(kind, geometry(kind, withRank(input, rank), filter, attrs), out_backprop);
      return [filter];
    },
    lower(p, { input, out_backprop }, attrs, [shape]) {
      const { layout, params, filter } = geometry(kind, input.shape, shape, attrs);
      const operands = [layout.imageToLast(p, input), layout.imageToLast(p, out_backprop)];
      return [p.reshape(emit(p, 'convFilterGrad', params, operands, filter), shape)];
    },
    gradient: (g, { inputs: { input, out_backprop }, attrs, dy }) => ({
      input: () => g.op(names.input, [g.shape(input), dy, out_backprop], attrs as Attrs),
      out_backprop: () => g.op(names.forward, [input, dy], attrs as Attrs),
    }),
  });
}

const planarAttrs = {
  strides: attr.ints(),
  padding: attr.oneOf(['SAME', 'VALID', 'EXPLICIT']),
  explicit_paddings: attr.ints([]),
  data_format: attr.oneOf(['NHWC', 'NCHW'], 'NHWC'),
  dilations: attr.ints([1, 1, 1, 1]),
};

const planar: ConvKind = {
  names: { forward: 'Conv2D', input: 'Conv2DBackpropInput', filter: 'Conv2DBackpropFilter' },
  rank: 4,
  attrs: { T: attr.type([...FLOATS, 'int32']), use_cudnn_on_gpu: attr.bool(true), ...planarAttrs },
};

export const Conv2D = forwardOp(planar);
export const Conv2DBackpropInput = inputGradientOp(planar);
export const Conv2DBackpropFilter = filterGradientOp(planar);

const depthwise: ConvKind = {
  names: {
    forward: 'DepthwiseConv2dNative',
    input: 'DepthwiseConv2dNativeBackpropInput',
    filter: 'DepthwiseConv2dNativeBackpropFilter',
  },
  rank: 4,
  isDepthwise: true,
  attrs: { T: attr.type(FLOATS), ...planarAttrs },
};

export const DepthwiseConv2dNative = forwardOp(depthwise);
export const DepthwiseConv2dNativeBackpropInput = inputGradientOp(depthwise);
export const DepthwiseConv2dNativeBackpropFilter = filterGradientOp(depthwise);

const volume: ConvKind = {
  names: { forward: 'Conv3D', input: 'Conv3DBackpropInputV2', filter: 'Conv3DBackpropFilterV2' },
  rank: 5,
  attrs: { T: attr.type(FLOATS), ...volumeAttrs, dilations: attr.ints([1, 1, 1, 1, 1]) },
};

export const Conv3D = forwardOp(volume);
export const Conv3DBackpropInputV2 = inputGradientOp(volume, 'Tshape');
export const Conv3DBackpropFilterV2 = filterGradientOp(volume);
