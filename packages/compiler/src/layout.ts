// Arithmetic on strided layouts, shared by the passes, the scheduler and the reference device.

import type { Shape } from '@haft/core';
import { denseStrides } from '@haft/core/internal';
import type { Layout } from './primitives.js';

/** A layout together with the shape that it is over. */
export interface Walk extends Layout {
  readonly shape: Shape;
}

export function denseLayout(shape: Shape): Layout {
  return { offset: 0, strides: denseStrides(shape) };
}

/** The same walk in the fewest axes: those of size 1 go, and neighbours that advance as one are merged. */
export function coalesce(shape: Shape, layout: Layout): Walk {
  const sizes: number[] = [];
  const strides: number[] = [];
  for (let axis = 0; axis < shape.length; axis++) {
    const size = shape[axis];
    if (size === 1) continue;
    const stride = layout.strides[axis];
    const last = sizes.length - 1;
    if (last >= 0 && strides[last] === stride * size) {
      sizes[last] *= size;
      strides[last] = stride;
    } else {
      sizes.push(size);
      strides.push(stride);
    }
  }
  return { shape: sizes, offset: layout.offset, strides };
}

/** Whether the layout visits elements 0, 1, 2, … in order. */
export function isDense(shape: Shape, layout: Layout): boolean {
  const { offset, strides } = coalesce(shape, layout);
  return offset === 0 && strides.every((stride) => stride === 1) && strides.length <= 1;
}

function coordinatesOf(flat: number, shape: Shape): number[] {
  const coordinates = new Array<number>(shape.length);
  let rest = flat;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    coordinates[axis] = rest % shape[axis];
    rest = (rest - coordinates[axis]) / shape[axis];
  }
  return coordinates;
}

/**
 * One layout over `outer.shape` that reads what `outer` would read from the result of `inner`. There is none if a step
 * of `outer` can carry from one axis of `inner` into the next. Neither shape may be empty.
 */
export function compose(outer: Walk, inner: Walk): Layout | undefined {
  const { shape, strides: innerStrides } = coalesce(inner.shape, inner);
  const start = coordinatesOf(outer.offset, shape);
  const lowest = [...start];
  const highest = [...start];
  const strides = outer.shape.map((size, outerAxis) => {
    if (size === 1) return 0;
    const next = coordinatesOf(outer.offset + outer.strides[outerAxis], shape);
    let stride = 0;
    for (let axis = 0; axis < shape.length; axis++) {
      const step = next[axis] - start[axis];
      (step < 0 ? lowest : highest)[axis] += step * (size - 1);
      stride += step * innerStrides[axis];
    }
    return stride;
  });
  if (shape.some((size, axis) => lowest[axis] < 0 || highest[axis] >= size)) return undefined;
  const offset = start.reduce((total, coordinate, axis) => total + coordinate * innerStrides[axis], inner.offset);
  return { offset, strides };
}
