// What a row kernel needs to know of the layouts through which its stages read.

import type { Shape } from '@haft/core';
import { denseStrides, elementCount } from '@haft/core/internal';
import { coalesce, type Walk } from '../../layout.js';
import { cutsOf, mergeCuts, shapeFromCuts, stridesOver } from '../axes.js';

/** The same walk, with its axes cut after each of these numbers of elements. */
function withCuts(walk: Walk, cuts: readonly number[]): Walk | undefined {
  const count = elementCount(walk.shape);
  const fewest = coalesce(walk.shape, walk);
  const proper = cuts.filter((cut) => cut > 1 && cut < count);
  const merged = mergeCuts(cutsOf(fewest), proper);
  if (merged === undefined) return undefined;
  const shape = shapeFromCuts(merged, count);
  return { shape, offset: walk.offset, strides: stridesOver(shape, fewest) };
}

/** Whether each of the walk's `rows` reads only the same row of a value with `count` elements. */
export function staysInRow(walk: Walk, rows: number, count: number): boolean {
  const width = elementCount(walk.shape) / rows;
  const sourceWidth = count / rows;
  const cut = Number.isInteger(sourceWidth) ? withCuts(walk, [width]) : undefined;
  if (cut === undefined) return false;
  let [lowest, highest] = [cut.offset, cut.offset];
  for (const [axis, span] of denseStrides(cut.shape).entries()) {
    const reach = cut.strides[axis] * (cut.shape[axis] - 1);
    if (span >= width) {
      if (cut.strides[axis] !== (span / width) * sourceWidth) return false;
    } else if (reach < 0) {
      lowest += reach;
    } else {
      highest += reach;
    }
  }
  return lowest >= 0 && highest < sourceWidth;
}

/** The walk as `[…batch, rows, columns]`, if each matrix has plain strides of which one is 1. Both sizes exceed 1. */
export function asMatrices(walk: Walk, [, rows, columns]: Shape): Walk | undefined {
  const cut = withCuts(walk, [columns, rows * columns]);
  if (cut === undefined || cut.shape.at(-1) !== columns || cut.shape.at(-2) !== rows) return undefined;
  return cut.strides.slice(-2).includes(1) ? cut : undefined;
}

export function transposed({ shape, offset, strides }: Walk): Walk {
  const swap = (list: readonly number[]): number[] => [...list.slice(0, -2), ...list.slice(-2).reverse()];
  return { shape: swap(shape), offset, strides: swap(strides) };
}

/** For a walk that only permutes the `count` elements of its source: where each of those goes. */
export function inverted(walk: Walk, count: number): Walk | undefined {
  const { shape, offset, strides } = coalesce(walk.shape, walk);
  if (offset !== 0 || elementCount(shape) !== count) return undefined;
  const order = [...shape.keys()].sort((a, b) => strides[b] - strides[a]);
  const sourceShape = order.map((axis) => shape[axis]);
  if (denseStrides(sourceShape).some((stride, index) => stride !== strides[order[index]])) return undefined;
  const targetStrides = denseStrides(shape);
  return { shape: sourceShape, offset: 0, strides: order.map((axis) => targetStrides[axis]) };
}
