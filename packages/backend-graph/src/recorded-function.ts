import { type AbstractContext, AbstractFunction, type AbstractTensorHandle, type ValueSpec } from '@haft/core';
import { FUNCTION_KINDS, specOf, unrefAll } from '@haft/core/internal';
import { checkArguments } from '@haft/ops/internal';
import { sameValue } from './executor/keys.js';
import { type GraphNode, isStateful, type RecordedHandle } from './graph.js';
import { replayNode } from './replay.js';

/** A function of TensorFlow ops, with partial shapes. Its nodes are in the order in which they run. */
export abstract class RecordedFunction extends AbstractFunction {
  static classof(fn: AbstractFunction): fn is RecordedFunction {
    return FUNCTION_KINDS.includes(fn.kind);
  }

  readonly inputs: readonly ValueSpec[];
  readonly outputs: readonly ValueSpec[];
  readonly isStateful: boolean;

  /** @internal */
  constructor(
    readonly name: string,
    /** @internal */
    readonly parameters: readonly RecordedHandle[],
    /** @internal */
    readonly nodes: readonly GraphNode[],
    /** @internal */
    readonly results: readonly RecordedHandle[],
  ) {
    super();
    this.inputs = parameters.map(specOf);
    this.outputs = results.map(specOf);
    this.isStateful = nodes.some((node) => isStateful(node.op));
  }

  inline(context: AbstractContext, args: readonly AbstractTensorHandle[]): AbstractTensorHandle[] {
    checkArguments(this, args);
    const values = new Map(this.parameters.map((parameter, index) => [parameter, args[index].ref()]));
    const lookUp = (handle: RecordedHandle): AbstractTensorHandle => values.get(handle) as AbstractTensorHandle;
    try {
      for (const node of this.nodes) {
        const outputs = replayNode(context, node, node.inputs.map(lookUp));
        for (const [index, output] of outputs.entries()) values.set(node.outputs[index], output);
      }
      return this.results.map((result) => lookUp(result).ref());
    } finally {
      unrefAll(values.values());
    }
  }

  hasSameBody(other: AbstractFunction): boolean {
    return other === this || (RecordedFunction.classof(other) && sameValue(this.#structure(), other.#structure()));
  }

  /** The body as plain data, with values numbered and names left out. */
  #structure(): unknown {
    const values = [...this.parameters, ...this.nodes.flatMap((node) => node.outputs)];
    const numbers = new Map(values.map((value, number) => [value, number]));
    const numbered = (handles: readonly RecordedHandle[]): unknown => handles.map((handle) => numbers.get(handle));
    const nodes = this.nodes.map(({ op, inputs }) => [op.def.name, op.attrs, numbered(inputs)]);
    return [this.inputs, nodes, numbered(this.results)];
  }
}
