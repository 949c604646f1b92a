import { type AbstractOperation, type AbstractTensorHandle, TracingOperation } from '@haft/core';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import { bind, blameOp } from '@haft/ops/internal';
import type { GraphTensorHandle } from './graph.js';
import type { GraphContext } from './graph-context.js';
import { listAttrs, resolveOp } from './resolve-op.js';

export class GraphOperation extends TracingOperation {
  static override classof(operation: AbstractOperation): operation is GraphOperation {
    return operation.kind === 'kGraph';
  }

  readonly kind = 'kGraph';
  readonly #graph: GraphContext;
  #nodeName: string | undefined;
  #hasExecuted = false;

  constructor(graph: GraphContext) {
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

  execute(): GraphTensorHandle[] {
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
