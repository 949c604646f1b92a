import type { DType } from './dtype.js';
import { invalidArgument } from './status.js';

/** The size of each axis, outermost first. */
export type Shape = readonly number[];

/** The sizes of a tensor whose rank is known. A `null` size is free: it is settled when a function runs. */
export type Dims = readonly (number | null)[];

/** What is known of a traced tensor's shape. `null` means that even the rank is unknown. */
export type PartialShape = Dims | null;

/** A dtype, and a shape that is fully known. */
export interface TensorType {
  readonly dtype: DType;
  readonly shape: Shape;
}

/** A dtype, and a shape in which sizes may be free. */
export interface TensorSpec {
  readonly dtype: DType;
  readonly shape: PartialShape;
}

export const MAX_RANK = 254;

export function elementCount(shape: Shape): number {
  let count = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 0) return 0;
    count *= shape[axis];
  }
  return count;
}

/** Row-major strides, in elements. */
export function denseStrides(shape: Shape): number[] {
  const strides = new Array<number>(shape.length);
  let stride = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

export function sameShape(a: Dims, b: Dims): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) {
    if (a[axis] !== b[axis]) return false;
  }
  return true;
}

export function isFullyKnown(shape: PartialShape): shape is Shape {
  return shape !== null && !shape.includes(null);
}

/** Whether some tensor could have both shapes. */
export function areCompatible(a: PartialShape, b: PartialShape): boolean {
  if (a === null || b === null) return true;
  return a.length === b.length && a.every((size, axis) => size === null || b[axis] === null || size === b[axis]);
}

/** The most exact shape that covers both. */
export function coveringShape(a: PartialShape, b: PartialShape): PartialShape {
  if (a === null || b === null || a.length !== b.length) return null;
  return a.map((size, axis) => (size === b[axis] ? size : null));
}

/** `[2, ?]`, as messages show a shape. */
export function formatShape(shape: PartialShape): string {
  return shape === null ? '[unknown rank]' : `[${shape.map((size) => size ?? '?').join(', ')}]`;
}

/** `float32[2, ?]`, as messages show a tensor. */
export function formatType({ dtype, shape }: TensorSpec): string {
  return `${dtype}${formatShape(shape)}`;
}

function textOf(value: unknown): string {
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

/** Throws unless `shape` is a list of sizes. `op` is the name that the message starts with. */
export function checkShape(shape: unknown, op: string): asserts shape is Shape {
  if (!Array.isArray(shape)) throw invalidArgument(`${op}: a shape is a list of sizes, not ${textOf(shape)}.`);
  if (shape.length > MAX_RANK)
    throw invalidArgument(`${op}: a shape has at most ${MAX_RANK} axes, not ${shape.length}.`);
  for (const size of shape) {
    if (Number.isSafeInteger(size) && size >= 0) continue;
    throw invalidArgument(
      `${op}: the shape [${shape.map(textOf).join(', ')}] must hold whole numbers that are not negative.`,
    );
  }
}
