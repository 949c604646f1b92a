// Colour spaces and adjustments. Hue, saturation and value all run from 0 to 1.

import type { Dims } from '@haft/core';
import {
  attr,
  defineOp,
  FLOATS,
  type Handle,
  type Lowering,
  mergeDim,
  type Node,
  type OpBuilder,
  type OpDef,
  type Operand,
  requireMinRank,
  requireRank,
} from '../define/index.js';

const colorAttrs = { T: attr.type(FLOATS, 'float32') };

function colorDims(images: Operand, minRank: number): Dims {
  requireMinRank(images, minRank);
  return images.shape.with(-1, mergeDim(images.shape.at(-1) ?? null, 3, 'the channels and the number required'));
}

/** Applies `change` to the three channels. */
function mapChannels(p: Lowering, images: Node, change: (channels: Node[]) => Node[]): Node {
  const axis = images.shape.length - 1;
  return p.concat(change([0, 1, 2].map((channel) => p.sliceAxis(images, axis, channel, 1))), axis);
}

function clipToUnit(p: Lowering, x: Node): Node {
  return p.min(p.max(x, 0), 1);
}

function toHsv(p: Lowering, [red, green, blue]: readonly Node[]): Node[] {
  const value = p.max(p.max(red, green), blue);
  const chroma = p.sub(value, p.min(p.min(red, green), blue));
  const around = (sixths: number, a: Node, b: Node): Node => p.div(p.add(p.div(p.sub(a, b), chroma), sixths), 6);
  const unlessRed = p.select(p.equal(green, value), around(2, blue, red), around(4, red, green));
  const hue = p.select(p.greater(chroma, 0), p.select(p.equal(red, value), around(0, green, blue), unlessRed), 0);
  const saturation = p.select(p.greater(value, 0), p.div(chroma, value), 0);
  return [p.select(p.less(hue, 0), p.add(hue, 1), hue), saturation, value];
}

/** The fully saturated colour of a hue. */
function pureColor(p: Lowering, hue: Node): Node[] {
  const from = (sixths: number): Node => p.abs(p.sub(p.mul(hue, 6), sixths));
  return [p.sub(from(3), 1), p.sub(2, from(2)), p.sub(2, from(4))].map((level) => clipToUnit(p, level));
}

function toRgb(p: Lowering, [hue, saturation, value]: readonly Node[]): Node[] {
  return pureColor(p, hue).map((level) => p.mul(p.add(p.sub(1, saturation), p.mul(saturation, level)), value));
}

function hsvGradient(g: OpBuilder, images: Handle, hsv: Handle, dy: Handle): Handle {
  const channelsOf = (x: Handle): Handle[] => g.ops('Split', [g.size(-1), x], { num_split: 3 });
  const [[, saturation, value], [byHue, bySaturation, byValue]] = [channelsOf(hsv), channelsOf(dy)];
  const shifted = (by: number): Handle =>
    g.op('GatherV2', [images, g.ints([by, (by + 1) % 3, (by + 2) % 3]), g.size(-1)]);
  const firstOf = (extreme: string): Handle => {
    const channel = g.op(extreme, [images, g.size(-1)]);
    return g.op('OneHot', [channel, g.size(3), g.scalar(1, dy.dtype), g.scalar(0, dy.dtype)]);
  };
  const [isHighest, isLowest] = [firstOf('ArgMax'), firstOf('ArgMin')];
  const over = (a: Handle, b: Handle): Handle => g.binary('DivNoNan', a, b);
  const chroma = g.sum(g.mul(images, g.sub(isHighest, isLowest)), [-1], true);
  // Hue moves with the difference of the other two channels: d hue / d channel = (previous - next) / (6 chroma²).
  const viaHue = over(g.mul(byHue, g.sub(shifted(2), shifted(1))), g.mul(g.square(chroma), 6));
  const viaSaturation = over(g.mul(bySaturation, g.sub(g.mul(isHighest, g.sub(1, saturation)), isLowest)), value);
  return g.add(g.add(viaHue, viaSaturation), g.mul(byValue, isHighest));
}

export const RGBToHSV = defineOp('RGBToHSV', {
  inputs: { images: 'T' },
  outputs: { output: 'T' },
  attrs: colorAttrs,
  shapes: ({ images }) => [colorDims(images, 1)],
  lower: (p, { images }) => [mapChannels(p, images, (rgb) => toHsv(p, rgb))],
  gradient: (g, { inputs: { images }, y, dy }) => ({ images: hsvGradient(g, images, y, dy) }),
});

export const HSVToRGB = defineOp('HSVToRGB', {
  inputs: { images: 'T' },
  outputs: { output: 'T' },
  attrs: colorAttrs,
  shapes: ({ images }) => [colorDims(images, 1)],
  lower: (p, { images }) => [mapChannels(p, images, (hsv) => toRgb(p, hsv))],
});

function adjustmentOp(name: string, amount: string, adjust: (p: Lowering, rgb: Node[], by: Node) => Node[]): OpDef {
  return defineOp(name, {
    inputs: { images: 'T', [amount]: 'float32' },
    outputs: { output: 'T' },
    attrs: colorAttrs,
    shapes(inputs) {
      requireRank(inputs[amount], 0);
      return [colorDims(inputs.images, 3)];
    },
    lower: (p, { images, [amount]: by }) => [mapChannels(p, images, (rgb) => adjust(p, rgb, p.cast(by, images.dtype)))],
  });
}

/** It keeps each pixel's lowest and highest level, so it also suits images that have negative ones. */
export const AdjustHue = adjustmentOp('AdjustHue', 'delta', (p, rgb, delta) => {
  const [hue, , highest] = toHsv(p, rgb);
  const lowest = rgb.reduce((a, b) => p.min(a, b));
  const turned = p.add(hue, delta);
  const levels = pureColor(p, p.sub(turned, p.unary('floor', turned)));
  return levels.map((level) => p.add(lowest, p.mul(level, p.sub(highest, lowest))));
});

export const AdjustSaturation = adjustmentOp('AdjustSaturation', 'scale', (p, rgb, scale) => {
  const [hue, saturation, value] = toHsv(p, rgb);
  return toRgb(p, [hue, clipToUnit(p, p.mul(saturation, scale)), value]);
});

/** Scales each channel of each image about its mean. */
export const AdjustContrastv2 = defineOp('AdjustContrastv2', {
  inputs: { images: 'T', contrast_factor: 'float32' },
  outputs: { output: 'T' },
  attrs: colorAttrs,
  shapes({ images, contrast_factor }) {
    requireMinRank(images, 3);
    requireRank(contrast_factor, 0);
    return [images.shape];
  },
  lower(p, { images, contrast_factor }) {
    const [rows, columns] = [images.shape.length - 3, images.shape.length - 2];
    const mean = p.div(p.sum(images, [rows, columns], true), images.shape[rows] * images.shape[columns]);
    return [p.add(p.mul(p.sub(images, mean), p.cast(contrast_factor, images.dtype)), mean)];
  },
  gradient: (g, { inputs: { images, contrast_factor }, dy }) => ({
    images: () => g.op('AdjustContrastv2', [dy, contrast_factor]),
    contrast_factor() {
      const centered = g.sub(images, g.op('Mean', [images, g.ints([-3, -2])], { keep_dims: true }));
      return g.sumTo(g.cast(g.mul(dy, centered), 'float32'), contrast_factor);
    },
  }),
});
