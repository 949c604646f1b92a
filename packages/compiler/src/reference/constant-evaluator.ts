import type { HostTensor } from '@haft/core';
import { lookUp } from '../lookup.js';
import type { Node } from '../program.js';
import { evaluate } from './evaluate.js';

/** Fills `memo` for `root` and all that it depends on, operands first. It keeps its own stack: chains may be long. */
function memoise<T>(root: Node, memo: WeakMap<Node, T>, compute: (node: Node, operands: T[]) => T): T {
  const pending = [root];
  while (pending.length > 0) {
    const depth = pending.length;
    const node = pending[depth - 1];
    if (!memo.has(node)) {
      for (const operand of node.operands) {
        if (!memo.has(operand)) pending.push(operand);
      }
      if (pending.length > depth) continue;
      const operands = node.operands.map((operand) => lookUp(memo, operand));
      memo.set(node, compute(node, operands));
    }
    pending.pop();
  }
  return lookUp(memo, root);
}

/** Finds the values of nodes while their program is still being built, as for a shape that is given as a tensor. */
export class ConstantEvaluator {
  readonly #needsInput = new WeakMap<Node, boolean>();
  readonly #values = new WeakMap<Node, HostTensor>();

  /** The node's value, which must not be changed, or `undefined` if it depends on an `input`. */
  valueOf(node: Node): HostTensor | undefined {
    return this.#dependsOnInput(node) ? undefined : memoise(node, this.#values, evaluate);
  }

  /** The `input` nodes that `node` depends on, each once. */
  inputsOf(node: Node): Node[] {
    const reached = new Set([node]);
    // Iterating a set also visits what is added on the way.
    for (const each of reached) {
      for (const operand of each.operands) reached.add(operand);
    }
    return [...reached].filter((each) => each.primitive === 'input');
  }

  #dependsOnInput(node: Node): boolean {
    return memoise(node, this.#needsInput, (each, operands) => each.primitive === 'input' || operands.includes(true));
  }
}
