// The nodes of a graph or of one function, and the order in which those that matter run.

import { invalidArgument } from '@haft/core/internal';
import type { Proto } from '../proto/index.js';

export type NodeDef = Proto<'NodeDef'>;

/** What `name`, `name:1`, `^name` or, in a function, `name:output:1` refers to. */
export interface Edge {
  readonly node: string;
  /** The declared output within which `index` counts. Without one, it counts through them all. */
  readonly output?: string;
  readonly index: number;
}

/** The index of an edge that carries no value, and only puts two nodes in order. */
export const CONTROL = -1;

export function parseEdge(text: string): Edge {
  if (text.startsWith('^')) return { node: text.slice(1), index: CONTROL };
  if (!text.includes(':')) return { node: text, index: 0 };
  const match = /^([^:]*)(?::([^:\d][^:]*))?(?::(\d+))?$/.exec(text);
  if (match === null) throw invalidArgument(`'${text}' is not a tensor's name, such as 'logits:0'.`);
  return { node: match[1], output: match[2], index: Number(match[3] ?? 0) };
}

/** The one spelling under which a tensor is fed. */
export function tensorName({ node, output, index }: Edge): string {
  return output === undefined ? `${node}:${index}` : `${node}:${output}:${index}`;
}

/** The names, as `tensorName` spells them, of the tensors whose values are given. */
export type Fed = Pick<ReadonlySet<string>, 'has'>;

export class Body {
  readonly #positions = new Map<string, number>();

  /** `subject` names the graph or function in messages. */
  constructor(
    readonly nodes: readonly NodeDef[],
    readonly subject: string,
  ) {
    for (const [position, { name }] of nodes.entries()) {
      if (this.#positions.has(name)) throw invalidArgument(`${subject} has two nodes named '${name}'.`);
      this.#positions.set(name, position);
    }
  }

  find(name: string): NodeDef | undefined {
    return this.nodes[this.#positions.get(name) ?? -1];
  }

  /** The nodes that `roots` depend on, short of what is fed, in the order of the file. */
  reach(roots: readonly string[], fed: Fed): NodeDef[] {
    const reached = new Set(this.#sources(roots, fed));
    for (const position of reached) {
      for (const source of this.#sources(this.nodes[position].input, fed)) reached.add(source);
    }
    return Array.from(Uint32Array.from(reached).sort(), (position) => this.nodes[position]);
  }

  /** As `reach`, with each node after its inputs. What edges leave open follows the file, as Python wrote it. */
  order(roots: readonly string[], fed: Fed): NodeDef[] {
    const ordered = new Set<NodeDef>();
    const open = new Set<NodeDef>();
    const stack = this.reach(roots, fed).reverse();
    while (stack.length > 0) {
      const node = stack[stack.length - 1];
      if (ordered.has(node) || open.delete(node)) {
        ordered.add(node);
        stack.pop();
        continue;
      }
      open.add(node);
      for (const position of this.#sources(node.input, fed).reverse()) {
        const source = this.nodes[position];
        if (open.has(source)) throw invalidArgument(`${this.subject} has a cycle through the node '${source.name}'.`);
        if (!ordered.has(source)) stack.push(source);
      }
    }
    return [...ordered];
  }

  /** The positions of the nodes that have to run for these edges. */
  #sources(edges: readonly string[], fed: Fed): number[] {
    const sources: number[] = [];
    for (const text of edges) {
      const edge = parseEdge(text);
      const position = this.#positions.get(edge.node);
      const isOnlyInput = position === undefined || this.nodes[position].op.startsWith('Placeholder');
      if (edge.index === CONTROL ? isOnlyInput && fed.has(`${edge.node}:0`) : fed.has(tensorName(edge))) continue;
      if (position === undefined) throw invalidArgument(`${this.subject} has no node named '${edge.node}'.`);
      sources.push(position);
    }
    return sources;
  }
}
