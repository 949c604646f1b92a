// The geometry that all pooling ops share.

import type { PoolParams } from '@haft/compiler/internal';
import type { Dims, Shape } from '@haft/core';
import { formatShape } from '@haft/core/internal';
import { invalidArgument, type Lowering, type Node } from '../define/index.js';
import { ImageLayout, placeWindow, type WindowAttrs } from './window.js';

type PoolPrimitive = 'maxPool' | 'maxPoolGrad' | 'maxPoolSelect' | 'avgPool' | 'avgPoolGrad';

/** A pooling window laid over an image. */
export class Pooling {
  /** In the op's own layout. */
  readonly output: Dims;
  readonly #layout: ImageLayout;
  readonly #params: PoolParams;
  /** A window across the channels treats them as a third spatial axis, over a single channel. */
  readonly #spansChannels: boolean;

  constructor(rank: number, image: Dims, given: Readonly<Record<string, unknown>>) {
    const attrs = given as unknown as WindowAttrs & { readonly ksize: readonly number[] };
    const layout = new ImageLayout(rank, attrs.data_format);
    const wholeWindow = layout.perAxis('ksize', attrs.ksize);
    const wholeStrides = layout.perAxis('strides', attrs.strides);
    this.#spansChannels = rank === 4 && (wholeWindow[3] !== 1 || wholeStrides[3] !== 1) && wholeWindow[0] === 1;
    const window = this.#spansChannels ? wholeWindow.slice(1) : layout.spatial('ksize', attrs.ksize);
    const strides = this.#spansChannels ? wholeStrides.slice(1) : layout.spatial('strides', attrs.strides);
    if (wholeStrides[0] !== 1)
      throw invalidArgument(`strides must be 1 for the batch, but is ${formatShape(attrs.strides)}.`);
    const padding = layout.fixedPadding(attrs);
    if (padding?.some((amounts, axis) => Math.max(...amounts) >= window[axis])) {
      throw invalidArgument(
        `the padding ${formatShape(padding.flat())} must be less than the window ${formatShape(window)}.`,
      );
    }
    const sizes = layout.toLast(image);
    const placed = placeWindow(sizes.slice(1, window.length + 1), window, strides, padding && [...padding, [0, 0]]);
    this.#layout = layout;
    this.#params = { window, strides, padBefore: placed.padBefore };
    this.output = layout.fromLast([sizes[0], ...placed.sizes, ...sizes.slice(window.length + 1)]);
  }

  lower(p: Lowering, primitive: PoolPrimitive, images: readonly Node[], shape: Shape): Node {
    const { dtype } = images[0];
    if (shape.includes(0) || images.some((image) => image.shape.includes(0))) return p.zeros(shape, dtype);
    const extended = (sizes: Shape): Shape => (this.#spansChannels ? [...sizes, 1] : sizes);
    const operands = images
      .map((image) => this.#layout.imageToLast(p, image))
      .map((x) => p.reshape(x, extended(x.shape)));
    const sizes = this.#layout.toLast(shape);
    const pooled = p.emit(primitive, this.#params, operands, { dtype, shape: extended(sizes) });
    return this.#layout.imageFromLast(p, p.reshape(pooled, sizes));
  }
}
