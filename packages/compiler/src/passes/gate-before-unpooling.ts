import type { Node } from '../program.js';
import type { Rewriter } from './rewrite.js';
import { repeatedElement, uniformValue } from './uniform.js';

/**
 * Moves the gradient of a ReLU to the small side of the max pool that follows it:
 * `select(t < x, maxPoolGrad(x, dy), 0)` is `maxPoolGrad(x, select(t < maxPool(x), dy, 0))`.
 * Gradient reaches only a window's maximum, so the test can be made on the pooled value, which training has anyway.
 */
export function gateBeforeUnpooling(node: Node, rewriter: Rewriter): Node | undefined {
  if (node.primitive !== 'select') return undefined;
  const [condition, unpooled, otherwise] = node.operands;
  if (condition.primitive !== 'less' || unpooled.primitive !== 'maxPoolGrad') return undefined;
  const [x, dy] = unpooled.operands;
  const threshold = repeatedElement(condition.operands[0]);
  const zero = Object.is(uniformValue(otherwise), 0) ? repeatedElement(otherwise) : undefined;
  if (threshold === undefined || zero === undefined || condition.operands[1] !== x) return undefined;

  const { shape } = dy;
  const pooled = rewriter.emit('maxPool', unpooled.params, [x], dy);
  const passes = rewriter.emit('less', {}, [rewriter.repeat(threshold, shape), pooled], { dtype: 'bool', shape });
  const gated = rewriter.emit('select', {}, [passes, dy, rewriter.repeat(zero, shape)], dy);
  return rewriter.emit('maxPoolGrad', unpooled.params, [x, gated], node);
}
