// From nodes that name their inputs to vertices that point at them.

import { invalidArgument } from '@haft/core/internal';
import type { Body, NodeDef } from '../body.js';
import { attrOf, BOOL } from './attrs.js';
import { requireInputs } from './tensor-array-spellings.js';
import { type Edge, getOrAdd, kindOf, malformed, ordered, sinkOf, type Vertex, vertex } from './vertex.js';

const ARITIES: ReadonlyMap<string, number> = new Map(
  Object.entries({ Enter: 1, Exit: 1, Identity: 1, LoopCond: 1, NextIteration: 1, Switch: 2, _SwitchN: 2 }),
);

/** Makes vertices for only the nodes that are asked for, and for what they need. */
export class Linker {
  readonly vertices = new Map<NodeDef, Vertex>();

  constructor(private readonly body: Body) {}

  nodeNamed(name: string): NodeDef {
    const node = this.body.find(name);
    if (node === undefined) throw invalidArgument(`${this.body.subject} has no node named '${name}'.`);
    return node;
  }

  vertexNamed(name: string): Vertex {
    const node = this.nodeNamed(name);
    return getOrAdd(this.vertices, node, () => ({ ...vertex(name, node.op), attr: node.attr }));
  }

  /** `wanted` are inputs of the sink, spelt as a node's are. `read` and `wait` resolve data and control inputs. */
  link(wanted: readonly string[], read: (input: string) => Edge, wait: (name: string) => Vertex | undefined): Vertex {
    const connect = (target: Vertex, inputs: readonly string[]): void => {
      target.inputs = inputs.filter((input) => !input.startsWith('^')).map(read);
      target.controls = inputs.flatMap((input) => (input.startsWith('^') ? (wait(input.slice(1)) ?? []) : []));
    };
    const sink = sinkOf([]);
    connect(sink, wanted);
    for (const [node, current] of this.vertices) {
      connect(current, node.input);
      const arity = ARITIES.get(kindOf(current));
      if (arity !== undefined) requireInputs(current, arity);
      if (kindOf(current) === 'Merge' && current.inputs.length === 0) throw malformed(current, 'has no inputs');
    }
    for (const [position, node] of this.body.nodes.entries()) {
      const linked = this.vertices.get(node);
      if (linked !== undefined) linked.position = position;
    }
    for (const current of ordered(sink)) current.truth = truthOf(current);
    return sink;
  }
}

/** Freezing leaves constant predicates behind, and the branch that they rule out may hold ops that only train. */
function truthOf(node: Vertex): boolean | undefined {
  const kind = kindOf(node);
  if (kind === 'Const') {
    const tensor = attrOf(node, 'value', 'tensor');
    if (tensor?.dtype !== BOOL || (tensor.tensorShape?.dim.length ?? 0) > 0) return undefined;
    return tensor.tensorContent.length > 0 ? tensor.tensorContent[0] !== 0 : (tensor.boolVal[0] ?? false);
  }
  const truth = node.inputs[0]?.from.truth;
  if (kind === 'LogicalNot') return truth === undefined ? undefined : !truth;
  if (kind === 'Enter') return attrOf(node, 'is_constant', 'b') ? truth : undefined;
  return ['Identity', 'PlaceholderWithDefault', 'Switch'].includes(kind) ? truth : undefined;
}
