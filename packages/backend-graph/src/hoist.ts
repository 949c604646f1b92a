import { type AbstractContext, type AbstractTensorHandle, cast, isa } from '@haft/core';
import { unrefAll } from '@haft/core/internal';
import { nodesNeededFor, RecordedHandle } from './graph.js';
import { Recorder } from './recorder.js';
import { replayNode } from './replay.js';

/**
 * Computes traced values now, outside their traces, as a variable's initial value has to be. Each node runs at most
 * once, so two variables that start from one random tensor start equal.
 */
export class Hoister {
  readonly #values = new Map<RecordedHandle, AbstractTensorHandle>();

  /** `argumentFor` gives what was passed for a declared parameter, or throws if nothing was. */
  constructor(private readonly argumentFor: (parameter: RecordedHandle) => AbstractTensorHandle) {}

  /** The result is only lent, until `release`. */
  evaluate(handle: AbstractTensorHandle, context: AbstractContext): AbstractTensorHandle {
    if (!isa(handle, RecordedHandle)) return handle;
    const graph = cast(handle.graph, Recorder);
    if (handle.node === undefined) return this.evaluate(graph.capturedBy(handle) ?? this.argumentFor(handle), context);
    if (!this.#values.has(handle)) {
      for (const node of nodesNeededFor(graph.nodes, [handle], () => false)) {
        if (graph.hoisted.has(node)) continue;
        const inputs = node.inputs.map((input) => this.evaluate(input, context));
        for (const [index, output] of replayNode(context, node, inputs).entries()) {
          this.#values.set(node.outputs[index], output);
        }
        graph.hoisted.add(node);
      }
    }
    return this.#values.get(handle) as AbstractTensorHandle;
  }

  release(): void {
    unrefAll(this.#values.values());
    this.#values.clear();
  }
}
