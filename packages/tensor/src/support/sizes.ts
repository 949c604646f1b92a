// Arithmetic on sizes, which under `jit` may be tensors. Callers open a scope.

import { invalidArgument } from '@haft/core/internal';
import { apply } from '../execution/dispatch.js';
import { binary, integers, requireTensor, type Size } from '../execution/operands.js';
import { sizeOf } from '../functions/shape.js';
import type { Tensor } from '../tensor.js';

export function addSizes(a: Size, b: Size): Size {
  return typeof a === 'number' && typeof b === 'number' ? a + b : binary('AddV2', a, b);
}

export function largerSize(a: Size, b: Size): Size {
  return typeof a === 'number' && typeof b === 'number' ? Math.max(a, b) : binary('Maximum', a, b);
}

/** Appends zeros to each of the last axes that is shorter than `least` says. */
export function extendLastAxes(x: Tensor, least: readonly Size[], op: string): Tensor {
  const leading = requireTensor(x, op).rank - least.length;
  if (leading < 0) throw invalidArgument(`${op}: input must be of rank ${least.length} or more, not ${x.rank}.`);
  const missing = least.map((wanted, index) => {
    if (typeof wanted === 'number' && !Number.isInteger(wanted)) {
      throw invalidArgument(`${op}: a length is a whole number, not ${wanted}.`);
    }
    const size = sizeOf(x, leading + index);
    return largerSize(
      typeof wanted === 'number' && typeof size === 'number' ? wanted - size : binary('Sub', wanted, size),
      0,
    );
  });
  if (missing.every((count) => count === 0)) return x;
  const amounts = [...new Array<Size>(leading).fill(0), ...missing].flatMap((count) => [0, count]);
  const pairs = apply('Reshape', [integers(amounts, op), integers([-1, 2], op)], undefined, x.context);
  return apply('Pad', [x, pairs]);
}
