// Respells the older tensor array and stack ops, whose handles are strings, as the newest.

import { attrOf, INT32, intAttrs, RESOURCE, typeAttr } from './attrs.js';
import type { Rewrite } from './rewrite.js';
import { become, type Edge, kindOf, malformed, output, type Vertex } from './vertex.js';

const OLD_ARRAY_OP = /^TensorArray(Read|Write|Gather|Scatter|Pack|Unpack|Concat|Split|Size|Close|Grad|)(V2)?$/;
const OLD_STACK_OP = /^Stack(Push|Pop|Close|)$/;

const FORWARDERS = new Set(['Identity', 'StopGradient', 'Enter', 'Exit', 'NextIteration', 'Switch', 'Merge']);

export function isOldSpelling(op: string): boolean {
  return OLD_ARRAY_OP.test(op) || OLD_STACK_OP.test(op);
}

/** The inputs that the node may pass on as they are. */
export function forwardedBy(node: Vertex): readonly Edge[] {
  const kind = kindOf(node);
  if (!FORWARDERS.has(kind)) return [];
  return kind === 'Merge' ? node.inputs : node.inputs.slice(0, 1);
}

export function isForwarded({ from, port }: Edge): boolean {
  return forwardedBy(from).length > 0 && (port === 0 || kindOf(from) === 'Switch');
}

/** The nodes that pass a value on to any of `edges`. */
export function forwardersTo(edges: readonly Edge[]): Set<Vertex> {
  const found = new Set(edges.filter(isForwarded).map(({ from }) => from));
  for (const each of found) {
    for (const edge of forwardedBy(each)) if (isForwarded(edge)) found.add(edge.from);
  }
  return found;
}

export function retype(forwarder: Vertex, type: number): void {
  forwarder.op = kindOf(forwarder);
  forwarder.attr = [...forwarder.attr.filter(({ key }) => key !== 'T'), { key: 'T', value: { value: typeAttr(type) } }];
}

/** A constant for `user`. It waits for `anchor`, since a node without inputs would be outside every loop. */
export function intsFor(rewrite: Rewrite, user: Vertex, anchor: Edge, value: number | readonly number[]): Edge {
  return output(rewrite.add(user, 'Const', [], intAttrs(value), [anchor.from]));
}

export function requireInputs(node: Vertex, count: number): void {
  if (node.inputs.length !== count) throw malformed(node, `needs ${count} inputs, but has ${node.inputs.length}`);
}

function rangeTo(rewrite: Rewrite, user: Vertex, limit: Edge): Edge {
  const [start, step] = [0, 1].map((value) => intsFor(rewrite, user, limit, value));
  return output(rewrite.add(user, 'Range', [start, limit, step], { Tidx: typeAttr(INT32) }));
}

function rowCount(rewrite: Rewrite, user: Vertex, value: Edge): Edge {
  const T = typeAttr(attrOf(user, 'T', 'type') ?? 0);
  const shape = output(rewrite.add(user, 'Shape', [value], { T, out_type: typeAttr(INT32) }));
  const int = typeAttr(INT32);
  return output(
    rewrite.add(user, 'Gather', [shape, intsFor(rewrite, user, shape, 0)], { Tparams: int, Tindices: int }),
  );
}

function respell(rewrite: Rewrite, node: Vertex): void {
  if (node.op === 'Stack') {
    const size = rewrite.add(node, 'Const', [], intAttrs(-1), node.controls);
    become(node, 'StackV2', [output(size)], { elem_type: typeAttr(attrOf(node, 'elem_type', 'type') ?? 0) });
  } else if (node.op === 'TensorArrayPack') {
    requireInputs(node, 2);
    const [handle, flow] = node.inputs;
    const size = output(rewrite.add(node, 'TensorArraySizeV3', node.inputs));
    Object.assign(node, { op: 'TensorArrayGatherV3', inputs: [handle, rangeTo(rewrite, node, size), flow] });
  } else if (node.op === 'TensorArrayUnpack') {
    requireInputs(node, 3);
    const [handle, value, flow] = node.inputs;
    const indices = rangeTo(rewrite, node, rowCount(rewrite, node, value));
    Object.assign(node, { op: 'TensorArrayScatterV3', inputs: [handle, indices, value, flow] });
  } else {
    node.op = OLD_STACK_OP.test(node.op) ? `${node.op}V2` : `${node.op.replace(/V2$/, '')}V3`;
  }
}

export function respellTensorArrays(rewrite: Rewrite, order: readonly Vertex[]): void {
  const old = order.filter(({ op }) => isOldSpelling(op));
  const users = old.filter(({ op }) => !/^(Stack|TensorArray(V2)?)$/.test(op));
  for (const each of forwardersTo(users.flatMap(({ inputs }) => inputs.slice(0, 1)))) retype(each, RESOURCE);
  for (const node of old) respell(rewrite, node);
}
