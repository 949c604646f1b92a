import { type AbstractTensorHandle, TracingOperation } from '@haft/core';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import { bind, blameOp } from '@haft/ops/internal';
import type { RecordedHandle } from './graph.js';
import type { Recorder } from './recorder.js';
import { listAttrs, resolveOp } from './resolve-op.js';

/** Adds one node to a trace of either kind. */
export abstract class RecordedOperation<H extends RecordedHandle> extends TracingOperation {
  readonly #graph: Recorder<H>;
  #nodeName: string | undefined;
  #hasExecuted = false;

  constructor(graph: Recorder<H>) {
    super();
    this.#graph = graph;
  }

  override reset(name: string, deviceName?: string): void {
    super.reset(name, deviceName);
    this.#nodeName = undefined;
    this.#hasExecuted = false;
  }

  setOpName(name: string): void {
    if (this.name === '')
      throw failedPrecondition(`The node '${name}' cannot be named before reset gives its op type.`);
    if (this.#nodeName !== undefined)
      throw failedPrecondition(`${this.name}: it is already named '${this.#nodeName}'.`);
    this.#nodeName = name;
  }

  override addInputList(inputs: readonly AbstractTensorHandle[]): void {
    this.setAttrs(listAttrs(this, inputs));
    super.addInputList(inputs);
  }

  execute(): H[] {
    const graph = this.#graph;
    if (this.#hasExecuted)
      throw invalidArgument(`${this.name}: this node was already added. Reset the operation first.`);
    const resolved = resolveOp(graph, this.name, this.attrs);
    if (resolved === undefined) throw invalidArgument(`There is no op or registered function named '${this.name}'.`);
    const op = bind(resolved.def, this.inputs, resolved.attrs, (name) => graph.findFunction(name));
    try {
      const inputs = this.inputs.map((input) => graph.capture(input));
      const outputs = graph.addNode(this.#nodeName ?? this.name, op, inputs);
      this.#hasExecuted = true;
      this.dropInputs();
      return outputs;
    } catch (error) {
      throw blameOp(error, op, this.inputs);
    }
  }
}
