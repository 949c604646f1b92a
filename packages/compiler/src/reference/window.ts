// Slides a window over the spatial axes, for convolution and pooling.

import type { Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';

export interface WindowGeometry {
  /** `[batch, …spatial, channels]` of the tensor that the window reads. */
  readonly input: Shape;
  /** The same, of the tensor that has one pixel for each place of the window. */
  readonly output: Shape;
  readonly window: readonly number[];
  readonly strides: readonly number[];
  readonly dilations?: readonly number[];
  readonly padBefore: readonly number[];
}

/** The taps that are not padding, in row-major order. Only the first `count` entries hold, and only during a visit. */
export interface Window {
  count: number;
  /** The number of the input pixel under each tap, counted through the whole batch. */
  readonly pixels: number[];
  /** The number of each tap within the window. */
  readonly taps: number[];
}

/** Visits each output pixel, numbered through the whole batch, with the input pixels that its window covers. */
export function forEachWindow(geometry: WindowGeometry, visit: (pixel: number, window: Window) => void): void {
  const { input, output, strides, dilations, padBefore } = geometry;
  const rank = geometry.window.length;
  const origin = new Array<number>(rank);
  const window: Window = { count: 0, pixels: [], taps: [] };

  function collect(axis: number, pixel: number, tap: number): void {
    if (axis === rank) {
      window.pixels[window.count] = pixel;
      window.taps[window.count++] = tap;
      return;
    }
    const size = input[axis + 1];
    const taps = geometry.window[axis];
    const dilation = dilations?.[axis] ?? 1;
    const end = Math.min(taps, Math.ceil((size - origin[axis]) / dilation));
    for (let t = Math.max(0, Math.ceil(-origin[axis] / dilation)); t < end; t++) {
      collect(axis + 1, pixel * size + origin[axis] + t * dilation, tap * taps + t);
    }
  }

  const pixelCount = elementCount(output.slice(0, -1));
  for (let pixel = 0; pixel < pixelCount; pixel++) {
    let rest = pixel;
    for (let axis = rank - 1; axis >= 0; axis--) {
      origin[axis] = (rest % output[axis + 1]) * strides[axis] - padBefore[axis];
      rest = Math.floor(rest / output[axis + 1]);
    }
    window.count = 0;
    collect(0, rest, 0);
    visit(pixel, window);
  }
}
