// Finds one shape for a region whose loads walk the same elements under different shapes.
//
// A shape is described by its cuts: the products of its trailing sizes, in rising order, without 1 and the total. So
// [2, 3, 4] has the cuts 4 and 12. Shapes can share a loop nest if all their cuts together divide one another in turn.

import type { Shape } from '@haft/core';
import { denseStrides } from '@haft/core/internal';
import type { Walk } from '../layout.js';

export function cutsOf(walk: Walk | undefined): number[] {
  return walk === undefined ? [] : denseStrides(walk.shape).slice(0, -1).reverse();
}

/** The cuts of the coarsest shape that refines both, if there is one. */
export function mergeCuts(a: readonly number[], b: readonly number[]): readonly number[] | undefined {
  if (b.length === 0) return a;
  const cuts = [...new Set([...a, ...b])].sort((x, y) => x - y);
  return cuts.every((cut, index) => index === 0 || cut % cuts[index - 1] === 0) ? cuts : undefined;
}

export function shapeFromCuts(cuts: readonly number[], count: number): Shape {
  return [...cuts, count].map((cut, index) => (index === 0 ? cut : cut / cuts[index - 1])).reverse();
}

/** The strides of `walk` over `shape`, which refines the walk's own. */
export function stridesOver(shape: Shape, walk: Walk): number[] {
  const ownSpans = denseStrides(walk.shape);
  return denseStrides(shape).map((span) => {
    const axis = ownSpans.findIndex((ownSpan) => ownSpan <= span);
    return axis < 0 ? 0 : walk.strides[axis] * (span / ownSpans[axis]);
  });
}
