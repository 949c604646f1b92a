// TensorFlow's CPU kernels for images take channels last, and few of them take dilations or groups.

import type { Attrs } from '@haft/core';
import { unimplemented } from '@haft/core/internal';
import { type BoundOp, flatInputNames, type OpBuilder } from '@haft/ops/internal';
import type { Handle, Rule } from './rewrite.js';

const CONVOLUTION = /^(Conv[23]D|DepthwiseConv2dNative)(?:Backprop(Input|Filter))?(?:V2)?$/;
const OTHER_IMAGE_OP = /^((Max|Avg)Pool|SpaceToDepth|DepthToSpace)/;
/** Inputs and attributes that have an entry for each axis of an image. */
const PER_AXIS = ['input_sizes', 'orig_input_shape', 'ksize', 'strides', 'dilations'];

function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** How to move the channels of a channels-first format to the end, and back. */
function channelsLast(format: string): { order: number[]; inverse: number[]; data_format: string } {
  const order = [0, ...upTo(format.length).slice(2), 1];
  const inverse = order.map((_, axis) => order.indexOf(axis));
  return { order, inverse, data_format: order.map((axis) => format[axis]).join('') };
}

export const putChannelsLast: Rule = (g, op, inputs) => {
  const [{ name }, attrs] = [op.def, op.attrs as Attrs];
  const format = String(attrs.data_format);
  // A matrix is the same in both formats, but TensorFlow takes it only as channels last.
  if (format === 'NCHW' && name.startsWith('BiasAdd') && inputs[0].shape?.length === 2) return g.ops(name, inputs);
  if (!format.startsWith('NC') || !(CONVOLUTION.test(name) || OTHER_IMAGE_OP.test(name))) return undefined;
  const { order, inverse, data_format } = channelsLast(format);
  const moved: Record<string, Attrs[string]> = { ...attrs, data_format };
  for (const [key, value] of Object.entries(attrs)) {
    if (!Array.isArray(value) || value.length === 0) continue;
    if (PER_AXIS.includes(key)) moved[key] = order.map((axis) => value[axis]);
    if (key === 'explicit_paddings') moved[key] = order.flatMap((axis) => value.slice(2 * axis, 2 * axis + 2));
  }
  const operands = flatInputNames(op).map((input, index) => {
    if (PER_AXIS.includes(input)) return g.op('GatherV2', [inputs[index], g.ints(order), g.size(0)]);
    return input.startsWith('filter') ? inputs[index] : g.transpose(inputs[index], order);
  });
  const result = g.op(name, operands, moved);
  return [name.includes('BackpropFilter') ? result : g.transpose(result, inverse)];
};

/** Of its inputs and outputs, only the first two and the first are images. */
export const putNormGradientChannelsLast: Rule = (g, { def, attrs }, inputs) => {
  const format = String(attrs.data_format);
  if (!def.name.startsWith('FusedBatchNormGrad') || !format.startsWith('NC')) return undefined;
  const { order, inverse, data_format } = channelsLast(format);
  const operands = inputs.map((input, index) => (index < 2 ? g.transpose(input, order) : input));
  const [dx, ...others] = g.ops(def.name, operands, { ...(attrs as Attrs), data_format });
  return [g.transpose(dx, inverse), ...others];
};

/** All three ops of a convolution take the image or its sizes, then the filter or its sizes, then any gradient. */
interface Convolution {
  readonly family: string;
  readonly gives: 'Output' | 'Input' | 'Filter';
  readonly rank: number;
}

function convolutionOf({ def, attrs }: BoundOp): Convolution | undefined {
  const [, family, gives = 'Output'] = CONVOLUTION.exec(def.name) ?? [];
  const rank = (attrs.strides as number[] | undefined)?.length ?? 0;
  return family === undefined ? undefined : { family, gives: gives as Convolution['gives'], rank };
}

/** The sizes of the image (0) or of the filter (1), as a vector. */
function sizesOf(g: OpBuilder, { gives }: Convolution, inputs: readonly Handle[], operand: 0 | 1): Handle {
  return gives === ['Input', 'Filter'][operand] ? g.cast(inputs[operand], 'int32') : g.shape(inputs[operand]);
}

/** A dilated filter is a larger one with zeros between its taps. */
export const spellDilations: Rule = (g, op, inputs) => {
  const conv = convolutionOf(op);
  const dilations = op.attrs.dilations as number[];
  if (conv === undefined || op.def.name === 'Conv2D' || dilations.every((step) => step === 1)) return undefined;
  const steps = g.ints([...dilations.slice(1, -1), 1, 1]);
  const sizes = g.add(g.mul(g.sub(sizesOf(g, conv, inputs, 1), 1), steps), 1);
  const taps = [g.ints(upTo(conv.rank).fill(0)), sizes, steps];
  const filter = conv.gives === 'Filter' ? sizes : g.op('StridedSliceGrad', [sizes, ...taps, inputs[1]]);
  const result = g.op(op.def.name, inputs.with(1, filter), { ...(op.attrs as Attrs), dilations: undefined });
  return [conv.gives === 'Filter' ? g.op('StridedSlice', [result, ...taps]) : result];
};

/** Each group is a convolution of its own. */
export const spellGroups: Rule = (g, op, inputs) => {
  const conv = convolutionOf(op);
  if (conv === undefined || op.def.name === 'Conv2D' || conv.family.startsWith('Depthwise')) return undefined;
  const [image, filter] = [sizesOf(g, conv, inputs, 0), sizesOf(g, conv, inputs, 1)];
  const sizeAt = (sizes: Handle, axis: number): number | undefined =>
    (sizes as { knownIntegers?: readonly (number | null)[] }).knownIntegers?.at(axis) ?? undefined;
  const groups = (sizeAt(image, -1) ?? 0) / (sizeAt(filter, -2) ?? Infinity);
  if (groups <= 1) return undefined;
  const lastAxis = g.size(conv.rank - 1);
  const divisors = g.ints(upTo(conv.rank).fill(1).with(-1, groups));
  const parts = flatInputNames(op).map((name, index) => {
    if (!name.endsWith('_sizes')) return g.ops('Split', [lastAxis, inputs[index]], { num_split: groups });
    const sizes = g.op('FloorDiv', [inputs[index], g.cast(divisors, inputs[index].dtype)]);
    return upTo(groups).map(() => sizes);
  });
  const convolve = (group: number): Handle =>
    g.op(
      op.def.name,
      parts.map((part) => part[group]),
      op.attrs as Attrs,
    );
  return [g.op('ConcatV2', [...upTo(groups).map(convolve), lastAxis])];
};

export const refuseImageOps: Rule = (_, op) => {
  const { name } = op.def;
  const strides = op.attrs.strides as number[];
  if (convolutionOf(op)?.family.startsWith('Depthwise') && strides[1] !== strides[2]) {
    throw unimplemented(`TensorFlow's ${name} takes only equal strides, not ${strides[1]} and ${strides[2]}.`);
  }
  if (name === 'MaxPoolGradGrad' && op.attrs.padding === 'EXPLICIT') {
    throw unimplemented(`TensorFlow's ${name} takes only the paddings SAME and VALID.`);
  }
  return undefined;
};
