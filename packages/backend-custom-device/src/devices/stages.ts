// Cuts a function where its replicas meet, so that each stretch between two meetings is still compiled as a whole.

import { GraphContext } from '@haft/backend-graph';
import { type GraphNode, type RecordedFunction, type RecordedHandle, replayNode } from '@haft/backend-graph/internal';
import type {
  AbstractContext,
  AbstractFunction,
  AbstractTensorHandle,
  ImmediateExecutionTensorHandle,
} from '@haft/core';
import { executeOp } from '@haft/core/internal';
import { ALL_REDUCE, hasAllReduce } from './all-reduce.js';
import { functionsOf } from './expand.js';

type Values = Map<RecordedHandle, AbstractTensorHandle>;

function isMeeting({ op }: GraphNode): boolean {
  return op.def.name === ALL_REDUCE || functionsOf(op).some(hasAllReduce);
}

/** Rebuilds a function as its meetings, with a call between each two of them. */
class Stager {
  readonly #outer: GraphContext;
  /** What each value of the original is in the outer function. */
  readonly #values: Values;
  /** The index of the last node that uses each value. */
  readonly #lastUse = new Map<RecordedHandle, number>();

  constructor(private readonly original: RecordedFunction) {
    this.#outer = new GraphContext(original.name);
    this.#values = new Map(original.parameters.map((each) => [each, this.#outer.addParameter(each)]));
    for (const [index, node] of original.nodes.entries()) {
      for (const input of node.inputs) this.#lastUse.set(input, index);
    }
    for (const result of original.results) this.#lastUse.set(result, original.nodes.length);
  }

  build(): AbstractFunction {
    const { nodes, results } = this.original;
    let start = 0;
    for (const [index, node] of nodes.entries()) {
      if (!isMeeting(node)) continue;
      this.#addStage(start, index);
      this.#addNode(this.#outer, node, this.#values);
      start = index + 1;
    }
    this.#addStage(start, nodes.length);
    return this.#outer.finalize(results.map((result) => this.#valueOf(result, this.#values)));
  }

  #addStage(start: number, end: number): void {
    if (start === end) return;
    const nodes = this.original.nodes.slice(start, end);
    // It captures what it uses of the outer function.
    const stage = new GraphContext(this.original.name, { parent: this.#outer });
    const local: Values = new Map();
    for (const node of nodes) this.#addNode(stage, node, local);
    const exported = [...local.keys()].filter((value) => (this.#lastUse.get(value) ?? -1) >= end);
    const f = stage.finalize(exported.map((value) => this.#valueOf(value, local)));
    const outputs = executeOp(this.#outer, 'StatefulPartitionedCall', [...stage.captures], { f });
    for (const [index, value] of exported.entries()) this.#values.set(value, outputs[index]);
  }

  #addNode(graph: GraphContext, node: GraphNode, values: Values): void {
    const inputs = node.inputs.map((input) => this.#valueOf(input, values));
    for (const [index, output] of replayNode(graph, node, inputs).entries()) values.set(node.outputs[index], output);
  }

  #valueOf(value: RecordedHandle, local: Values): AbstractTensorHandle {
    return (local.get(value) ?? this.#values.get(value)) as AbstractTensorHandle;
  }
}

const staged = new WeakMap<AbstractFunction, AbstractFunction>();

/** Runs `fn` in `context` as a few ops. Borrows `args`; the results are the caller's. */
export function runInStages(
  fn: AbstractFunction,
  args: readonly ImmediateExecutionTensorHandle[],
  context: AbstractContext,
): ImmediateExecutionTensorHandle[] {
  const outline = staged.get(fn) ?? new Stager(fn as RecordedFunction).build();
  staged.set(fn, outline);
  return outline.inline(context, args) as ImmediateExecutionTensorHandle[];
}
