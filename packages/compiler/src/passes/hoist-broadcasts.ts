import { elementCount } from '@haft/core/internal';
import { isElementwise } from '../primitives.js';
import type { Node } from '../program.js';
import type { Rewriter } from './rewrite.js';
import { repeatedElement } from './uniform.js';

/** Arithmetic on nothing but repeated scalars is done once, and its result repeated. */
export function hoistBroadcasts(node: Node, rewriter: Rewriter): Node | undefined {
  if (!isElementwise(node.primitive) || elementCount(node.shape) <= 1) return undefined;
  const elements = node.operands.map(repeatedElement);
  if (!elements.every((element) => element !== undefined)) return undefined;
  const scalars = elements.map((element) => rewriter.reshape(element, []));
  return rewriter.repeat(rewriter.emit(node.primitive, {}, scalars, { dtype: node.dtype, shape: [] }), node.shape);
}
