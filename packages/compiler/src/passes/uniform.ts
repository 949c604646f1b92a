// Recognises values whose elements are all the same.

import { decodeNumbers, elementCount } from '@haft/core/internal';
import type { Node } from '../program.js';

/** The one-element node that `node` is, or repeats. */
export function repeatedElement(node: Node): Node | undefined {
  const source = node.primitive === 'view' ? node.operands[0] : node;
  return elementCount(source.shape) === 1 ? source : undefined;
}

/** The constant that every element of a real value equals. */
export function uniformValue(node: Node): number | undefined {
  const element = repeatedElement(node);
  return element?.primitive === 'constant' ? Number(decodeNumbers(element.params.tensor)[0]) : undefined;
}
