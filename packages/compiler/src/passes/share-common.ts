import type { HostTensor } from '@haft/core';
import { bytesOf, elementCount } from '@haft/core/internal';
import { isElementwise } from '../primitives.js';
import type { Node } from '../program.js';
import type { Rule } from './rewrite.js';

/** Larger constants are the same only if they are the same array: comparing their bytes would cost too much. */
const MAX_COMPARED_ELEMENTS = 64;

/** A rule, for one program, that replaces a node by an earlier one that computes the same thing. */
export function shareCommon(): Rule {
  const numbers = new Map<object, number>();
  const seen = new Map<string, Node>();

  function numberOf(object: object): number {
    const number = numbers.get(object) ?? numbers.size;
    numbers.set(object, number);
    return number;
  }

  /** By bytes, so that 0 and -0 differ and NaN equals itself. */
  function contentKey({ shape, data }: HostTensor): string {
    if (elementCount(shape) > MAX_COMPARED_ELEMENTS) return `#${numberOf(data)}`;
    return Array.isArray(data) ? data.join(';') : bytesOf(data).join();
  }

  function paramsKey(node: Node): string {
    if (node.primitive === 'constant') return contentKey(node.params.tensor);
    return isElementwise(node.primitive) ? '' : JSON.stringify(node.params);
  }

  return (node) => {
    const key = `${node.primitive} ${node.dtype} ${node.shape} ${node.operands.map(numberOf)} ${paramsKey(node)}`;
    const earlier = seen.get(key);
    if (earlier === undefined) seen.set(key, node);
    return earlier;
  };
}
