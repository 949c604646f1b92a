// The vocabulary of shape rules. Each check passes where a free size leaves it undecided.

import type { Dims, PartialShape } from '@haft/core';
import { formatShape, invalidArgument, MAX_RANK } from '@haft/core/internal';
import type { Operand } from './op-def.js';

export type Dim = number | null;

/** 0, 1, …, `length` - 1, each moved up by `start`. */
export function range(length: number, start = 0): number[] {
  return Array.from({ length }, (_, index) => start + index);
}

export function freeDims(rank: number): Dim[] {
  return new Array<Dim>(rank).fill(null);
}

export function productOf(dims: Dims): Dim {
  if (dims.includes(0)) return 0;
  return dims.reduce<Dim>((product, size) => (product === null || size === null ? null : product * size), 1);
}

export function sumOf(dims: Dims): Dim {
  return dims.reduce<Dim>((sum, size) => (sum === null || size === null ? null : sum + size), 0);
}

/** Counts a negative axis from the end. */
export function normalizeAxis(axis: number, rank: number, name = 'axis'): number {
  if (axis < -rank || axis >= rank) throw invalidArgument(`${name} ${axis} is not in [${-rank}, ${rank}).`);
  return axis < 0 ? axis + rank : axis;
}

export function normalizeAxes(axes: readonly number[], rank: number): number[] {
  const normalized = axes.map((axis) => normalizeAxis(axis, rank));
  if (new Set(normalized).size < axes.length) throw invalidArgument(`the axes [${axes.join(', ')}] repeat an axis.`);
  return normalized;
}

export function requireRank({ name, shape }: Operand<PartialShape>, rank: number): void {
  if (shape === null || shape.length === rank) return;
  throw invalidArgument(`${name} must be ${rank === 0 ? 'a scalar' : `of rank ${rank}`}, not of rank ${shape.length}.`);
}

export function requireMinRank({ name, shape }: Operand<PartialShape>, rank: number): void {
  if (shape === null || shape.length >= rank) return;
  throw invalidArgument(`${name} must be of rank ${rank} or more, not ${shape.length}.`);
}

/** Two sizes that must be equal, as one. `what` is plural: "the batch sizes". */
export function mergeDim(a: Dim, b: Dim, what: string): Dim {
  if (a !== null && b !== null && a !== b) throw invalidArgument(`${what} differ: ${a} and ${b}.`);
  return a ?? b;
}

/** Two shapes that must be equal, as one. */
export function mergeDims(a: Dims, b: Dims, what = 'the shapes'): Dims {
  if (a.length !== b.length || a.some((size, axis) => size !== null && b[axis] !== null && size !== b[axis])) {
    throw invalidArgument(`${what} differ: ${formatShape(a)} and ${formatShape(b)}.`);
  }
  return a.map((size, axis) => size ?? b[axis]);
}

/** NumPy's broadcasting, or undefined if the shapes do not fit. */
export function tryBroadcast(a: Dims, b: Dims): Dims | undefined {
  const rank = Math.max(a.length, b.length);
  const sizeAt = (dims: Dims, axis: number): Dim => (axis < rank - dims.length ? 1 : dims[axis - rank + dims.length]);
  const result: Dim[] = [];
  for (let axis = 0; axis < rank; axis++) {
    const [x, y] = [sizeAt(a, axis), sizeAt(b, axis)];
    if (x === 1 || y === 1) result.push(x === 1 ? y : x);
    else if (x === null || y === null || x === y) result.push(x ?? y);
    else return undefined;
  }
  return result;
}

export function broadcastDims(a: Dims, b: Dims, what = 'the shapes'): Dims {
  const result = tryBroadcast(a, b);
  if (result === undefined) throw invalidArgument(`${what} ${formatShape(a)} and ${formatShape(b)} do not broadcast.`);
  return result;
}

/** The elements of an integer tensor, if all are known. */
export function allInts(operand: Operand<PartialShape>): readonly number[] | undefined {
  const ints = operand.ints();
  return ints?.includes(null) ? undefined : (ints as readonly number[] | undefined);
}

/** The one element of an integer tensor, if it is known. */
export function singleInt(operand: Operand<PartialShape>): Dim {
  const count = operand.shape && productOf(operand.shape);
  if (count !== null && count !== 1) throw invalidArgument(`${operand.name} must be one number, not ${count}.`);
  return operand.ints()?.[0] ?? null;
}

/** The elements of an integer vector, which has at most one for each axis of a tensor. */
export function intVector(operand: Operand<PartialShape>): Dims | undefined {
  const { name, shape } = operand;
  if (shape !== null && shape.length > 1) requireRank(operand, 1);
  if ((shape?.[0] ?? 0) > MAX_RANK) throw invalidArgument(`${name} has ${shape?.[0]} elements, more than any rank.`);
  return operand.ints();
}

/** The shape that an integer vector spells. */
export function shapeFrom(operand: Operand<PartialShape>): PartialShape {
  const sizes = intVector(operand) ?? null;
  if (sizes?.some((size) => size !== null && size < 0)) {
    throw invalidArgument(`${operand.name} has a negative size: ${formatShape(sizes)}.`);
  }
  return sizes;
}

/** The elements of a vector that has one for each of `rank` axes. */
export function perAxis(operand: Operand, rank: number, read: 'ints' | 'intsIfFixed' = 'ints'): Dims {
  requireRank(operand, 1);
  mergeDim(operand.shape[0], rank, `the length of ${operand.name} and the rank of the tensor`);
  return operand[read]() ?? freeDims(rank);
}
