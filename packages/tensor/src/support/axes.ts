import { invalidArgument } from '@haft/core/internal';
import { normalizeAxis } from '@haft/ops/internal';
import { apply } from '../execution/dispatch.js';
import { integers, unary } from '../execution/operands.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';

/** Counts a negative axis from the end. */
export function axisOf(x: Tensor, axis: number, op: string): number {
  if (!Number.isInteger(axis)) throw invalidArgument(`${op}: an axis is a whole number, not ${describe(axis)}.`);
  return normalizeAxis(axis, x.rank, `${op}: axis`);
}

/** 0, 1, … for each axis. Where a trace does not know the rank, that is a tensor. */
export function allAxes(x: Tensor): readonly number[] | Tensor {
  const shape = x.partialShape;
  if (shape !== null) return Array.from(shape.keys());
  return apply('Range', [integers(0, 'Range'), unary('Rank', x), integers(1, 'Range')]);
}
