import type { HostTensor } from '@haft/core';
import type { Primitive } from '../primitives.js';
import type { NodeOf } from '../program.js';

/** Fills `result`, which starts as zeros. It has elements, unless the primitive is `check`. */
export type ReferenceKernel<P extends Primitive> = (
  node: NodeOf<P>,
  operands: readonly HostTensor[],
  result: HostTensor,
) => void;

export type Scalar = number | bigint;

/** A typed array of either sort. Storing into it rounds a float and wraps an integer. */
export interface Elements {
  [index: number]: Scalar;
  readonly length: number;
  fill(value: Scalar): unknown;
}

export function elementsOf(tensor: HostTensor): Elements {
  return tensor.data as Elements;
}
