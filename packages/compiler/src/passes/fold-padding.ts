// Lets convolutions and max pools read an image where it lies, and not from a copy with a border of zeros.

import { denseStrides } from '@haft/core/internal';
import type { ConvParams } from '../primitives.js';
import type { Node, NodeOf, Program } from '../program.js';
import { removeDead } from './remove-dead.js';
import { type Rewriter, rewrite } from './rewrite.js';
import { uniformValue } from './uniform.js';

/** A primitive's own padding takes no part. Zeros differ from that only in turning an infinite weight into NaN. */
export interface FoldedConvParams extends ConvParams {
  readonly padsWithZeros?: true;
}

interface Border {
  readonly image: Node;
  /** By spatial axis. Neither is wider than the image. */
  readonly before: readonly number[];
  readonly after: readonly number[];
}

function borderOf(padded: Node): Border | undefined {
  if (padded.primitive !== 'pad' || padded.dtype !== 'float32') return undefined;
  const [image, fill] = padded.operands;
  const { offset, strides } = padded.params;
  const dense = denseStrides(padded.shape);
  if (uniformValue(fill) !== 0 || image.shape.length !== dense.length) return undefined;
  if (strides.some((stride, axis) => stride !== dense[axis] && image.shape[axis] > 1)) return undefined;
  if (image.shape[0] !== padded.shape[0] || image.shape.at(-1) !== padded.shape.at(-1)) return undefined;

  const starts = dense.map((stride, axis) => Math.floor(offset / stride) % padded.shape[axis]);
  const ends = starts.map((start, axis) => padded.shape[axis] - start - image.shape[axis]);
  const isNarrow = (width: number, axis: number): boolean => width >= 0 && width <= image.shape[axis];
  if (!starts.every(isNarrow) || !ends.every(isNarrow)) return undefined;
  return { image, before: starts.slice(1, -1), after: ends.slice(1, -1) };
}

function foldIntoConv(node: NodeOf<'conv'>, { image, before }: Border, rewriter: Rewriter): Node | undefined {
  const [padded, filter] = node.operands;
  const { strides, dilations, padBefore } = node.params;
  const staysInside = (pad: number, axis: number): boolean => {
    const span = (node.shape[axis + 1] - 1) * strides[axis] + (filter.shape[axis] - 1) * dilations[axis] + 1;
    return pad === 0 && span <= padded.shape[axis + 1];
  };
  if (!padBefore.every(staysInside)) return undefined;
  const params: FoldedConvParams = { ...node.params, padBefore: before, padsWithZeros: true };
  return rewriter.emit('conv', params, [image, filter], node);
}

/** After a ReLU, a zero never wins a window that also holds a pixel. */
function foldIntoMaxPool(node: NodeOf<'maxPool'>, border: Border, rewriter: Rewriter): Node | undefined {
  const { image, before, after } = border;
  const { window, strides, padBefore } = node.params;
  const isRectified = image.primitive === 'max' && image.operands.some((operand) => uniformValue(operand) === 0);
  const alwaysHoldsPixel = (size: number, axis: number): boolean =>
    padBefore[axis] + before[axis] < size &&
    (node.shape[axis + 1] - 1) * strides[axis] - padBefore[axis] < node.operands[0].shape[axis + 1] - after[axis];
  if (!isRectified || !window.every(alwaysHoldsPixel)) return undefined;
  const params = { window, strides, padBefore: padBefore.map((pad, axis) => pad + before[axis]) };
  return rewriter.emit('maxPool', params, [image], node);
}

function foldBorder(node: Node, rewriter: Rewriter): Node | undefined {
  if (node.primitive !== 'conv' && node.primitive !== 'maxPool') return undefined;
  const border = borderOf(node.operands[0]);
  if (border === undefined) return undefined;
  return node.primitive === 'conv' ? foldIntoConv(node, border, rewriter) : foldIntoMaxPool(node, border, rewriter);
}

/** For a device whose float32 `conv` understands `FoldedConvParams`. */
export function foldPadding(program: Program): Program {
  const hasBorder = program.nodes.some((node) => node.operands[0]?.primitive === 'pad');
  return hasBorder ? removeDead(rewrite(program, [foldBorder])) : program;
}
