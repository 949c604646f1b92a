// Shortens chains of reshapes and views to one step where strides allow.

import { elementCount, sameShape } from '@haft/core/internal';
import { compose, isDense } from '../layout.js';
import { storageOf, walkOf } from '../nodes.js';
import type { Node, NodeOf } from '../program.js';
import type { Rewriter } from './rewrite.js';
import { repeatedElement } from './uniform.js';

function mergeReshape(node: Node, rewriter: Rewriter): Node | undefined {
  const [x] = node.operands;
  if (x.dtype === node.dtype && sameShape(x.shape, node.shape)) return x;
  if (x.primitive === 'reshape') return rewriter.reshape(x.operands[0], node.shape, node.dtype);
  // Other views keep their reshape, because a second view might be copied a second time.
  const element = x.primitive === 'view' && x.dtype === node.dtype ? repeatedElement(x) : undefined;
  return element && rewriter.repeat(element, node.shape);
}

function mergeView(node: NodeOf<'view'>, rewriter: Rewriter): Node | undefined {
  const [x] = node.operands;
  if (elementCount(node.shape) === elementCount(x.shape) && isDense(node.shape, node.params)) {
    return rewriter.reshape(x, node.shape);
  }
  // A view takes its operand as flat, so a reshape between the two changes nothing.
  const source = storageOf(x);
  if (source.dtype !== node.dtype) return undefined;
  if (source.primitive === 'view') {
    const layout = compose(walkOf(node), walkOf(source));
    if (layout !== undefined) return rewriter.view(source.operands[0], node.shape, layout);
  }
  return source === x ? undefined : rewriter.view(source, node.shape, node.params);
}

export function mergeViews(node: Node, rewriter: Rewriter): Node | undefined {
  if (node.primitive === 'reshape') return mergeReshape(node, rewriter);
  return node.primitive === 'view' ? mergeView(node, rewriter) : undefined;
}
