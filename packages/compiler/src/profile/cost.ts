// What work costs by its definition, whatever a device does to save some: the measure that FLOP/s are compared by.

import { byteLength, elementCount } from '@haft/core/internal';
import { isElementwise } from '../primitives.js';
import type { Node, Program } from '../program.js';

function convFlops(output: Node, filter: Node): number {
  return 2 * elementCount(output.shape) * elementCount(filter.shape.slice(0, -1));
}

/** A multiply-add counts two, and an elementwise step one. Moves, sorts, transforms and factorisations count none. */
export function flopsOf(node: Node): number {
  const [first, second] = node.operands;
  switch (node.primitive) {
    case 'matmul':
      return 2 * elementCount(node.shape) * first.shape[node.params.transposeA ? 1 : 2];
    case 'conv':
      return convFlops(node, second);
    case 'convInputGrad':
      return convFlops(first, second);
    case 'convFilterGrad':
      return convFlops(second, node);
    case 'reduce':
    case 'argReduce':
    case 'scan':
      return elementCount(first.shape);
    case 'maxPool':
    case 'avgPool':
      return elementCount(node.shape) * elementCount(node.params.window);
    default:
      return isElementwise(node.primitive) ? elementCount(node.shape) : 0;
  }
}

/** The bytes of the inputs and the outputs. */
export function bytesOfProgram({ inputs, outputs }: Program): number {
  return [...inputs, ...outputs].reduce((sum, node) => sum + (node.dtype === 'string' ? 0 : byteLength(node)), 0);
}
