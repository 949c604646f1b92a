// Rectangular parts of a tensor: how checkpoints describe them, and how elements move between them.

import type { Shape } from '@haft/core';
import { denseStrides, elementCount, formatShape, invalidArgument, sameShape } from '@haft/core/internal';
import { dataLoss } from '../io/errors.js';
import type { Proto } from '../proto/index.js';

export interface Box {
  readonly start: readonly number[];
  readonly shape: Shape;
}

/** Slices are compared in pairs, so their number is bounded. */
const MAX_SLICES = 10_000;

export function wholeBox(shape: Shape): Box {
  return { start: shape.map(() => 0), shape };
}

function fits(box: Box, whole: Shape): boolean {
  const fitsAxis = (size: number, axis: number): boolean =>
    box.start[axis] >= 0 && size >= 0 && box.start[axis] + size <= whole[axis];
  return box.shape.length === whole.length && box.shape.every(fitsAxis);
}

export function toBox({ extent }: Proto<'TensorSliceProto'>, whole: Shape, subject: string): Box {
  const box = {
    start: extent.map(({ start }) => Number(start)),
    shape: extent.map(({ hasLength: { value = -1n } }, axis) => (value === -1n ? whole[axis] : Number(value))),
  };
  if (fits(box, whole)) return box;
  throw dataLoss(`${subject} is damaged: a slice lies outside its shape ${formatShape(whole)}.`);
}

/** Reads one of RestoreV2's `shape_and_slices`: the whole shape, then `start,length` or `-` by axis, as `4 6 0,2:-`. */
export function parseSlice(text: string, whole: Shape, subject: string): Box {
  if (text === '') return wholeBox(whole);
  const words = text.trim().split(/ +/);
  const extents = (words.pop() as string).split(':').map((extent) => /^(?:-|(\d+),(\d+))$/.exec(extent));
  const box = {
    start: extents.map((match) => (match === null ? -1 : Number(match[1] ?? 0))),
    shape: extents.map((match, axis) => Number(match?.[2] ?? whole[axis])),
  };
  if (sameShape(words.map(Number), whole) && fits(box, whole)) return box;
  throw invalidArgument(`${subject} has the shape ${formatShape(whole)}, of which '${text}' is not a slice.`);
}

export function overlaps(a: Box, b: Box): boolean {
  for (let axis = 0; axis < a.start.length; axis++) {
    const end = Math.min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis]);
    if (end <= Math.max(a.start[axis], b.start[axis])) return false;
  }
  return true;
}

function intersection(a: Box, b: Box): Box {
  const start = a.start.map((each, axis) => Math.max(each, b.start[axis]));
  const end = a.start.map((each, axis) => Math.min(each + a.shape[axis], b.start[axis] + b.shape[axis]));
  return { start, shape: end.map((each, axis) => Math.max(0, each - start[axis])) };
}

/** Throws unless each element of `wanted` is in exactly one of `boxes`. */
export function checkCoverage(boxes: readonly Box[], wanted: Box, subject: string): void {
  if (boxes.length > MAX_SLICES) throw invalidArgument(`${subject} has more than the limit of ${MAX_SLICES} slices.`);
  let covered = 0;
  for (const [i, box] of boxes.entries()) {
    for (let j = 0; j < i; j++) {
      if (overlaps(box, boxes[j])) throw dataLoss(`${subject} is damaged: its slices overlap.`);
    }
    covered += elementCount(intersection(box, wanted).shape);
  }
  const count = elementCount(wanted.shape);
  if (covered !== count) throw dataLoss(`${subject} is incomplete: its slices hold ${covered} of ${count} elements.`);
}

/** Elements that are consecutive in two boxes, with their row-major position in each. */
export interface Run {
  readonly from: number;
  readonly to: number;
  readonly count: number;
}

/** The elements that two overlapping boxes share, in order. */
export function* sharedRuns(source: Box, target: Box): Generator<Run, undefined> {
  const { start, shape } = intersection(source, target);
  let inner = Math.max(0, shape.length - 1);
  while (inner > 0 && shape[inner] === source.shape[inner] && shape[inner] === target.shape[inner]) inner--;
  const count = elementCount(shape.slice(inner));
  const [fromStrides, toStrides] = [denseStrides(source.shape), denseStrides(target.shape)];
  for (let run = 0, runCount = elementCount(shape.slice(0, inner)); run < runCount; run++) {
    let [from, to, rest] = [0, 0, run];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      const size = axis < inner ? shape[axis] : 1;
      const index = start[axis] + (rest % size);
      rest = Math.floor(rest / size);
      from += (index - source.start[axis]) * fromStrides[axis];
      to += (index - target.start[axis]) * toStrides[axis];
    }
    yield { from, to, count };
  }
}
