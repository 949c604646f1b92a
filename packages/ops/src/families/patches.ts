// Laying the contents of a sliding window along the channels.

import type { Dims, Shape } from '@haft/core';
import { denseStrides } from '@haft/core/internal';
import { type AttrValues, attr, defineOp, productOf } from '../define/index.js';
import { ImageLayout, type Placement, placeWindow, withRank } from './window.js';

const patchAttrs = {
  ksizes: attr.ints(),
  strides: attr.ints(),
  rates: attr.ints(),
  T: attr.type(),
  padding: attr.oneOf(['SAME', 'VALID']),
};

type Patches = Placement & Record<'taps' | 'strides' | 'rates' | 'spans', Shape>;

function patchesOf(image: Dims, attrs: AttrValues<typeof patchAttrs>): Patches {
  const layout = new ImageLayout(4, 'NHWC');
  const [taps, strides, rates] = (['ksizes', 'strides', 'rates'] as const).map((name) =>
    layout.spatial(name, attrs[name]),
  );
  const spans = taps.map((count, axis) => (count - 1) * rates[axis] + 1);
  const padding = layout.fixedPadding({ ...attrs, data_format: 'NHWC' });
  return { ...placeWindow(image.slice(1, 3), spans, strides, padding), taps, strides, rates, spans };
}

export const ExtractImagePatches = defineOp('ExtractImagePatches', {
  inputs: { images: 'T' },
  outputs: { patches: 'T' },
  attrs: patchAttrs,
  partialShapes({ images }, attrs) {
    const image = withRank(images, 4);
    const { sizes, taps } = patchesOf(image, attrs);
    return [[image[0], ...sizes, productOf([...taps, image[3]])]];
  },
  keepsHalves: true,
  lower(p, { images }, attrs, [shape]) {
    if (shape.includes(0)) return [p.zeros(shape, images.dtype)];
    const { padBefore, taps, strides, rates, spans } = patchesOf(images.shape, attrs);
    const [batch, , , channels] = images.shape;
    const extents = spans.map((span, axis) =>
      Math.max((shape[axis + 1] - 1) * strides[axis] + span, padBefore[axis] + images.shape[axis + 1]),
    );
    const padded = p.pad(images, p.zeros([], images.dtype), [batch, ...extents, channels], [0, ...padBefore, 0]);
    const [perImage, ...perPixel] = denseStrides(padded.shape);
    const steps = [strides, rates].flatMap((counts) => counts.map((count, axis) => count * perPixel[axis]));
    const windows = p.view(padded, [...shape.slice(0, 3), ...taps, channels], {
      offset: 0,
      strides: [perImage, ...steps, 1],
    });
    return [p.reshape(windows, shape)];
  },
  // The patches of an image of pixel numbers tell where each element came from. Padding reads as 0, so they start at 1.
  gradient(g, { inputs: { images }, attrs: { ksizes, strides, rates, padding }, dy }) {
    const [batch, height, width, channels] = [0, 1, 2, 3].map((axis) => g.dim(images, axis));
    const pixels = g.mulSizes(height, width);
    const numbers = g.reshape(g.range(g.addSizes(pixels, 1), 1), [1, height, width, 1]);
    const sources = g.reshape(g.op('ExtractImagePatches', [numbers], { ksizes, strides, rates, padding }), [-1]);
    const slices = g.transpose(g.reshape(dy, [batch, g.dim(sources, 0), channels]), [1, 0, 2]);
    const summed = g.op('UnsortedSegmentSum', [slices, g.sub(sources, 1), g.size(pixels)]);
    return { images: g.reshapeLike(g.transpose(summed, [1, 0, 2]), images) };
  },
});
