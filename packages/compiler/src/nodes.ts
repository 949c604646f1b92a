// Small questions that passes and devices ask about nodes.

import { elementCount } from '@haft/core/internal';
import type { Walk } from './layout.js';
import type { Node, NodeOf } from './program.js';

/** The node that owns the bytes of `node`: itself, unless it is a `reshape`. */
export function storageOf(node: Node): Node {
  let owner = node;
  while (owner.primitive === 'reshape') owner = owner.operands[0];
  return owner;
}

export function isEmpty(node: Node): boolean {
  return elementCount(node.shape) === 0;
}

export function walkOf(view: NodeOf<'view'>): Walk {
  return { shape: view.shape, offset: view.params.offset, strides: view.params.strides };
}

export function withOperands(node: Node, operands: readonly Node[]): Node {
  if (operands.every((operand, index) => operand === node.operands[index])) return node;
  return { primitive: node.primitive, params: node.params, operands, dtype: node.dtype, shape: node.shape } as Node;
}
