// Computes at compile time what is small and depends only on constants.

import type { HostTensor } from '@haft/core';
import { allocateHost, elementCount } from '@haft/core/internal';
import { isEmpty, storageOf } from '../nodes.js';
import type { Node } from '../program.js';
import { evaluate } from '../reference/evaluate.js';
import type { Rewriter } from './rewrite.js';
import { uniformValue } from './uniform.js';

/** Larger values are left to the device, which is faster than the reference kernels and need not keep them. */
export const MAX_FOLDED_ELEMENTS = 1024;

function isSmall(node: Node): boolean {
  return elementCount(node.shape) <= MAX_FOLDED_ELEMENTS;
}

function isBroadcast(node: Node): boolean {
  return node.primitive === 'view' && elementCount(node.shape) > elementCount(node.operands[0].shape);
}

/** Whether the node is a small constant, or a small broadcast of one. */
function isKnown(node: Node): boolean {
  const source = node.primitive === 'view' ? node.operands[0] : node;
  return isSmall(node) && storageOf(source).primitive === 'constant';
}

function knownValue(node: Node): HostTensor {
  return evaluate(node, node.operands.map(knownValue));
}

function neverFails(failed: Node): boolean {
  if (isEmpty(failed) || uniformValue(failed) === 0) return true;
  return isKnown(failed) && (knownValue(failed).data as Uint8Array).every((flag) => flag === 0);
}

/** A value with no elements needs no computing, and neither does a check that is known to pass. */
export function foldEmpty(node: Node, rewriter: Rewriter): Node | undefined {
  if (node.primitive === 'constant' || !isEmpty(node)) return undefined;
  if (node.primitive === 'check' && !neverFails(node.operands[0])) return undefined;
  return rewriter.constant(allocateHost(node));
}

export function foldConstants(node: Node, rewriter: Rewriter): Node | undefined {
  // A check that fails must do so when the program runs, and a broadcast costs a fused kernel nothing.
  if (node.primitive === 'constant' || node.primitive === 'check' || isBroadcast(node)) return undefined;
  // The reference device may give vectors other signs than the program's device would.
  if (node.primitive === 'eigh' || node.primitive === 'svd') return undefined;
  return isSmall(node) && node.operands.every(isKnown) ? rewriter.constant(knownValue(node)) : undefined;
}
