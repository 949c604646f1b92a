// The one walk that applies every local rule, so that each rule sees what the others made of its operands.

import type { DType, HostTensor, Shape, TensorType } from '@haft/core';
import { lookUp } from '../lookup.js';
import { withOperands } from '../nodes.js';
import type { Layout, Primitive, PrimitiveParams } from '../primitives.js';
import type { Node, Program } from '../program.js';
import { forEachInSteps, type Pausable, withoutPauses } from '../resumable.js';

/** Gives a node to use in place of `node`, either one already in the program or one from `rewriter`, or declines. */
export type Rule = (node: Node, rewriter: Rewriter) => Node | undefined;

/** A rule may peel one node off a chain of any length. Past this many rewrites of rewrites, the rest is left alone. */
const MAX_DEPTH = 16;

/** Collects the new program. Whatever a rule emits passes through all the rules in its turn. */
export class Rewriter {
  readonly nodes: Node[] = [];
  readonly #rules: readonly Rule[];
  #depth = 0;

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
  }

  add(node: Node): Node {
    for (const rule of this.#depth < MAX_DEPTH ? this.#rules : []) {
      this.#depth++;
      const replacement = rule(node, this);
      this.#depth--;
      if (replacement !== undefined) return replacement;
    }
    this.nodes.push(node);
    return node;
  }

  emit<P extends Primitive>(
    primitive: P,
    params: PrimitiveParams[P],
    operands: readonly Node[],
    { dtype, shape }: TensorType,
  ): Node {
    return this.add({ primitive, params, operands, dtype, shape } as Node);
  }

  constant(tensor: HostTensor): Node {
    return this.emit('constant', { tensor }, [], tensor);
  }

  reshape(x: Node, shape: Shape, dtype: DType = x.dtype): Node {
    return this.emit('reshape', {}, [x], { dtype, shape });
  }

  view(x: Node, shape: Shape, layout: Layout): Node {
    return this.emit('view', layout, [x], { dtype: x.dtype, shape });
  }

  /** Repeats the only element of `x`. */
  repeat(x: Node, shape: Shape): Node {
    return this.view(x, shape, { offset: 0, strides: shape.map(() => 0) });
  }
}

/** Applies the first rule that matches to each node. Replaced nodes may leave dead ones behind. */
export function rewrite(program: Program, rules: readonly Rule[]): Program {
  return withoutPauses(rewriteInSteps(program, rules));
}

export function* rewriteInSteps(program: Program, rules: readonly Rule[]): Pausable<Program> {
  const rewriter = new Rewriter(rules);
  const replacements = new Map<Node, Node>();
  const replaced = (node: Node): Node => lookUp(replacements, node);
  for (const input of program.inputs) replacements.set(input, input);
  yield* forEachInSteps(program.nodes, (node) => {
    replacements.set(node, rewriter.add(withOperands(node, node.operands.map(replaced))));
  });
  return { ...program, nodes: rewriter.nodes, outputs: program.outputs.map(replaced) };
}
