import type { TensorSpec } from '@haft/core';
import { invalidArgument, isDType, isOpaque, MAX_RANK } from '@haft/core/internal';
import { describe } from './from-values.js';

/** Checks the type that a user gives for an input. A free size is `null` or -1, and becomes `null`. */
export function toSpec(given: unknown, subject: string): TensorSpec {
  if (typeof given !== 'object' || given === null) {
    throw invalidArgument(`${subject} needs a type, as { dtype, shape }, not ${describe(given)}.`);
  }
  const { dtype, shape } = given as Partial<TensorSpec>;
  if (!isDType(dtype) || isOpaque(dtype)) {
    throw invalidArgument(`${subject} needs a dtype such as 'float32', not ${describe(dtype)}.`);
  }
  if (shape === null) return { dtype, shape };
  const isSize = (size: number | null): boolean => size === null || (Number.isSafeInteger(size) && size >= -1);
  if (!Array.isArray(shape) || shape.length > MAX_RANK || !Array.from(shape).every(isSize)) {
    const found = Array.isArray(shape) ? `[${Array.from(shape, describe).join(', ')}]` : describe(shape);
    throw invalidArgument(`${subject} needs a shape such as [null, 3], not ${found}.`);
  }
  return { dtype, shape: shape.map((size) => (size === -1 ? null : size)) };
}
