import type { Node, Primitive, PrimitiveParams } from '@haft/compiler';
import type { DType, HostTensor, Shape, TensorType } from '@haft/core';
import { inputNode } from '../bench.js';
import type { Accuracy } from '../compare.js';
import type { Draw } from '../values.js';

export interface Operand extends TensorType {
  readonly draw: Draw;
}

/** One use of a primitive. Its values are drawn only if the device accepts it. */
export interface Case {
  readonly node: Node;
  readonly operands: readonly Operand[];
  readonly accuracy: Accuracy;
  /** Where several results are right: turns each of them into the same numbers. */
  readonly canonical?: (result: HostTensor) => HostTensor;
}

export function operand(dtype: DType, shape: Shape, draw: Draw): Operand {
  return { dtype, shape, draw };
}

export function caseOf<P extends Primitive>(
  primitive: P,
  params: PrimitiveParams[P],
  operands: readonly Operand[],
  { dtype, shape }: TensorType,
  accuracy: Accuracy = 'bits',
): Case {
  const inputs = operands.map((type, index) => inputNode(index, type));
  return { node: { primitive, params, operands: inputs, dtype, shape } as Node, operands, accuracy };
}

/** The cases of each of some primitives. */
export type Cases<P extends Primitive> = { readonly [Each in P]: () => Iterable<Case> };

export function family<P extends Primitive>(members: readonly P[], cases: (member: P) => Iterable<Case>): Cases<P> {
  return Object.fromEntries(members.map((member) => [member, () => cases(member)])) as Cases<P>;
}

/** Every pair of an element of `a` and one of `b`. */
export function pairs<A, B>(a: readonly A[], b: readonly B[]): (readonly [A, B])[] {
  return a.flatMap((first) => b.map((second) => [first, second] as const));
}
