// Decodes the subscript of a `StridedSlice`: NumPy's indexing, spelt as three vectors and five bit masks.

import type { Dims } from '@haft/core';
import { type AttrValues, attr, type Dim, invalidArgument, range } from '../define/index.js';

export const maskAttrs = {
  begin_mask: attr.int(0),
  end_mask: attr.int(0),
  ellipsis_mask: attr.int(0),
  new_axis_mask: attr.int(0),
  shrink_axis_mask: attr.int(0),
};

export type Masks = AttrValues<typeof maskAttrs>;

/** What a subscript takes from one axis of the input. */
export interface AxisWindow {
  readonly start: Dim;
  readonly size: Dim;
  readonly step: Dim;
  /** For an axis that a single index removes, that index's position in `begin`. */
  readonly indexedBy?: number;
}

export interface Subscript {
  /** One for each axis of the input. */
  readonly windows: readonly AxisWindow[];
  readonly shape: Dims;
}

function hasBit(mask: number, position: number): boolean {
  return position < 32 && ((mask >>> position) & 1) === 1;
}

/** `begin` and `end` are undefined where a mask leaves them open. */
function rangeWindow(size: Dim, begin: Dim | undefined, end: Dim | undefined, step: Dim): AxisWindow {
  if (size === null || begin === null || end === null || step === null) {
    const isWhole = begin === undefined && end === undefined && (step === 1 || step === -1);
    return { start: null, size: isWhole ? size : null, step };
  }
  const [lowest, highest] = step > 0 ? [0, size] : [-1, size - 1];
  const clamp = (bound: number): number => Math.min(Math.max(bound < 0 ? bound + size : bound, lowest), highest);
  const start = begin === undefined ? (step > 0 ? lowest : highest) : clamp(begin);
  const stop = end === undefined ? (step > 0 ? highest : lowest) : clamp(end);
  return { start, size: Math.max(Math.ceil((stop - start) / step), 0), step };
}

function indexWindow(size: Dim, index: Dim, position: number): AxisWindow {
  if (size === null || index === null) return { start: null, size: 1, step: 1, indexedBy: position };
  if (index < -size || index >= size) throw invalidArgument(`index ${index} is not in [${-size}, ${size}).`);
  return { start: index < 0 ? index + size : index, size: 1, step: 1, indexedBy: position };
}

export function decodeSubscript(input: Dims, begin: Dims, end: Dims, strides: Dims, masks: Masks): Subscript {
  const positions = range(begin.length);
  const isEllipsis = (position: number): boolean => hasBit(masks.ellipsis_mask, position);
  if ((masks.ellipsis_mask & (masks.ellipsis_mask - 1)) !== 0)
    throw invalidArgument('a subscript has at most one ellipsis.');
  const consuming = positions.filter((position) => !isEllipsis(position) && !hasBit(masks.new_axis_mask, position));
  if (consuming.length > input.length) {
    throw invalidArgument(`the subscript has ${consuming.length} indices, but the input has rank ${input.length}.`);
  }

  const windows: AxisWindow[] = [];
  const shape: Dim[] = [];
  const take = (window: AxisWindow): void => {
    windows.push(window);
    if (window.indexedBy === undefined) shape.push(window.size);
  };
  const takeWhole = (count: number): void => {
    for (const axis of range(count, windows.length)) take({ start: 0, size: input[axis], step: 1 });
  };
  for (const position of positions) {
    const size = input[windows.length];
    if (isEllipsis(position)) takeWhole(input.length - consuming.length);
    else if (hasBit(masks.new_axis_mask, position)) shape.push(1);
    else if (strides[position] === 0) throw invalidArgument(`strides[${position}] must not be zero.`);
    else if (hasBit(masks.shrink_axis_mask, position)) take(indexWindow(size, begin[position], position));
    else {
      const from = hasBit(masks.begin_mask, position) ? undefined : begin[position];
      const to = hasBit(masks.end_mask, position) ? undefined : end[position];
      take(rangeWindow(size, from, to, strides[position]));
    }
  }
  takeWhole(input.length - windows.length);
  return { windows, shape };
}

/** Whether the subscript has only single indices and whole axes, so that its bounds do not affect the result's shape. */
export function hasOnlyIndices(length: number, masks: Masks): boolean {
  const unbounded = masks.ellipsis_mask | masks.new_axis_mask | (masks.begin_mask & masks.end_mask);
  return range(length).every((position) => hasBit(unbounded | masks.shrink_axis_mask, position));
}
