// Finds out what part of a graph needs, without importing or running any of it.

import type { StatusError } from '@haft/core';
import { invalidArgument, type Pausable, unimplemented, withoutPauses } from '@haft/core/internal';
import { functionsIn } from './attrs.js';
import type { Body, NodeDef } from './body.js';
import type { DecodedGraph } from './decoded-graph.js';
import { translate } from './op-kinds.js';
import { resourceKey } from './resources.js';
import { isRewritten } from './v1-control-flow/index.js';

/** How deeply calls, branches and loops may nest. */
const MAX_DEPTH = 64;
/** A function counts once for each call, since a few small ones that call each other can stand for any number. */
const MAX_NODES = 1_000_000;

interface Extent {
  readonly depth: number;
  readonly nodes: number;
}

function checkCount(count: number, body: Body): void {
  if (count <= MAX_NODES) return;
  throw invalidArgument(`${body.subject} needs more than the limit of ${MAX_NODES} nodes, counting those it calls.`);
}

/** Gathers the nodes that it is given, and those of the functions that they use. Each counts once. */
export class Survey {
  /** How many nodes have each op. */
  readonly ops = new Map<string, number>();
  readonly unsupported = new Set<string>();
  /** The nodes that make variables and tables, by `resourceKey`. */
  readonly resources = new Map<string, NodeDef>();
  readonly #seen = new Set<NodeDef>();
  /** Undefined while the function is being visited. */
  readonly #extents = new Map<string, Extent | undefined>();
  #nodeCount = 0;

  constructor(private readonly graph: DecodedGraph) {}

  /** Takes nodes of the graph itself. Throws if they are beyond a limit. */
  add(nodes: readonly NodeDef[], options?: { readonly mayReadFiles?: boolean }): this {
    return withoutPauses(this.addInSteps(nodes, options));
  }

  *addInSteps(nodes: readonly NodeDef[], { mayReadFiles = false } = {}): Pausable<this> {
    // A function that was fine while loading may not be fine in a signature.
    this.#extents.clear();
    const extent = yield* this.#visit(this.graph.body, nodes, 0, mayReadFiles);
    this.#nodeCount += extent.nodes;
    checkCount(this.#nodeCount, this.graph.body);
    return this;
  }

  *#visit(body: Body, nodes: readonly NodeDef[], level: number, mayReadFiles: boolean): Pausable<Extent> {
    let [depth, count] = [0, nodes.length];
    for (const node of nodes) {
      yield;
      const callee = this.graph.calleeOf(node);
      this.#note(body, node, callee !== undefined, mayReadFiles);
      for (const { name } of callee ? [callee] : node.attr.flatMap(({ value }) => functionsIn(value?.value))) {
        const inner = yield* this.#visitFunction(name, level + 1, mayReadFiles);
        depth = Math.max(depth, inner.depth + 1);
        count += inner.nodes;
      }
    }
    checkCount(count, body);
    return { depth, nodes: count };
  }

  *#visitFunction(name: string, level: number, mayReadFiles: boolean): Pausable<Extent> {
    let extent = this.#extents.get(name);
    if (extent === undefined && this.#extents.has(name)) {
      throw invalidArgument(`the function ${name} calls itself, which Haft does not allow.`);
    }
    if (level + (extent?.depth ?? 0) > MAX_DEPTH) {
      throw invalidArgument(`functions nest deeper than the limit of ${MAX_DEPTH}, at ${name}.`);
    }
    if (extent === undefined) {
      const { body, order } = this.graph.function(name);
      this.#extents.set(name, undefined);
      extent = yield* this.#visit(body, order, level, mayReadFiles);
      this.#extents.set(name, extent);
    }
    return extent;
  }

  #note(body: Body, node: NodeDef, isCall: boolean, mayReadFiles: boolean): void {
    const kind = translate(node.op)?.kind;
    if (kind === undefined && isCall) return;
    if (kind === undefined ? !isRewritten(node.op) : kind === 'file' && !mayReadFiles) this.unsupported.add(node.op);
    if (this.#seen.has(node)) return;
    this.#seen.add(node);
    this.ops.set(node.op, (this.ops.get(node.op) ?? 0) + 1);
    if (kind === 'resource') this.resources.set(resourceKey(body, node), node);
  }
}

const TOUCHES_FILES = /^(Save|Restore|MergeV2Checkpoints|(Read|Write|Matching)File|InitializeTableFromTextFile)/;

export function unsupportedError(ops: Iterable<string>, advice = ''): StatusError {
  const names = [...ops].sort();
  const what = names.length === 1 ? 'an op' : `${names.length} ops`;
  const files = names.some((name) => TOUCHES_FILES.test(name))
    ? ' A model may not read or write files as it runs.'
    : '';
  return unimplemented(`it needs ${what} that Haft does not run: ${names.join(', ')}.${files}${advice}`);
}
