// List ops take an element's shape as a tensor: a vector in which -1 is a free size, or the scalar -1 for any rank.

import type { HostTensor, PartialShape } from '@haft/core';
import { formatShape, invalidArgument, numbersOf } from '@haft/core/internal';
import type { Handle, Operand } from '../define/op-def.js';
import { intVector } from '../define/shapes.js';
import type { OpBuilder } from '../gradients/op-builder.js';

function decode(rank: number, sizes: readonly (number | null)[]): PartialShape {
  if (rank > 1 || (rank === 0 && (sizes[0] ?? -1) !== -1) || sizes.some((size) => size !== null && size < -1)) {
    throw invalidArgument(
      `an element shape is a vector of sizes or the scalar -1, not ${formatShape(sizes)} of rank ${rank}.`,
    );
  }
  return rank === 0 ? null : sizes.map((size) => (size === -1 ? null : size));
}

export function elementShapeOf(value: HostTensor): PartialShape {
  return decode(value.shape.length, numbersOf(value));
}

export function inferElementShape(operand: Operand<PartialShape>): PartialShape {
  const sizes = intVector(operand);
  return operand.shape === null || sizes === undefined ? null : decode(operand.shape.length, sizes);
}

export function encodeElementShape(g: OpBuilder, shape: PartialShape): Handle {
  return shape === null ? g.size(-1) : g.ints(shape.map((size) => size ?? -1));
}
