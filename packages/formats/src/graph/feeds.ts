import type { TensorSpec } from '@haft/core';
import { areCompatible, formatType, invalidArgument } from '@haft/core/internal';
import { Tensor } from '@haft/tensor';
import { describe } from '@haft/tensor/internal';
import type { Named } from '../io/named-tensors.js';

export function feedsOf(feeds: Named<Tensor>): Map<string, Tensor> {
  if (feeds instanceof Map) return feeds;
  if (typeof feeds === 'object' && feeds !== null && !Array.isArray(feeds) && !(feeds instanceof Tensor)) {
    return new Map(Object.entries(feeds));
  }
  const given = feeds instanceof Tensor ? 'a tensor' : describe(feeds);
  throw invalidArgument(`the inputs must be tensors by name, such as { x }, not ${given}.`);
}

/** What is wrong with the value for an input, if anything. */
export function feedProblem(name: string, value: Tensor, expected: TensorSpec | undefined): string | undefined {
  if (!(value instanceof Tensor)) return `the input '${name}' must be a tensor, not ${describe(value)}.`;
  const { dtype, partialShape: shape } = value;
  if (expected === undefined || (dtype === expected.dtype && areCompatible(shape, expected.shape))) return undefined;
  return `the input '${name}' must be ${formatType(expected)}, not ${formatType({ dtype, shape })}.`;
}
