import type { HostTensor } from '@haft/core';
import type { BinaryPrimitive, ComparisonPrimitive, UnaryPrimitive } from '../primitives.js';
import type { NodeOf } from '../program.js';
import { binaryFunction, unaryFunction } from './arithmetic.js';
import { elementsOf, type Scalar } from './kernel.js';

export function unary(node: NodeOf<UnaryPrimitive>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const apply = unaryFunction(node.primitive, node.dtype);
  const x = elementsOf(operand);
  const out = elementsOf(result);
  for (let i = 0; i < out.length; i++) out[i] = apply(x[i]);
}

export function binary(node: NodeOf<BinaryPrimitive>, operands: readonly HostTensor[], result: HostTensor): void {
  const apply = binaryFunction(node.primitive, node.dtype);
  const [a, b] = operands.map(elementsOf);
  const out = elementsOf(result);
  for (let i = 0; i < out.length; i++) out[i] = apply(a[i], b[i]);
}

const COMPARISONS: Readonly<Record<ComparisonPrimitive, (a: Scalar, b: Scalar) => boolean>> = {
  equal: (a, b) => a === b,
  notEqual: (a, b) => a !== b,
  less: (a, b) => a < b,
  lessEqual: (a, b) => a <= b,
};

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, index) => byte === b[index]);
}

export function compare(node: NodeOf<ComparisonPrimitive>, operands: readonly HostTensor[], result: HostTensor): void {
  const out = elementsOf(result);
  if (operands[0].dtype === 'string') {
    const [a, b] = operands.map(({ data }) => data as Uint8Array[]);
    const wanted = node.primitive === 'equal';
    for (let i = 0; i < out.length; i++) out[i] = sameBytes(a[i], b[i]) === wanted ? 1 : 0;
    return;
  }
  const holds = COMPARISONS[node.primitive];
  const [a, b] = operands.map(elementsOf);
  for (let i = 0; i < out.length; i++) out[i] = holds(a[i], b[i]) ? 1 : 0;
}
