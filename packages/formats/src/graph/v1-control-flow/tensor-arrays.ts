// Turns tensor arrays into tensor lists, which have no state and have gradients.
//
// An array's ops take a handle and a `flow`, a float that means nothing but orders them. Each write gives a new flow,
// so the list can travel in its place. A graph that relies on the state instead keeps its arrays as they are.

import { toPartialShape } from '../../proto/index.js';
import { type Attrs, attrOf, INT32, typeAttr, VARIANT } from './attrs.js';
import type { Rewrite } from './rewrite.js';
import { forwardedBy, forwardersTo, intsFor, isForwarded, requireInputs, retype } from './tensor-array-spellings.js';
import { become, type Edge, nameOf, ordered, output, type Vertex } from './vertex.js';

const ARRAY = 'TensorArrayV3';
const CLOSE = 'TensorArrayCloseV3';

/** How many inputs each op takes. The first is the handle, and the last is the flow. */
const ARITIES: ReadonlyMap<string, number> = new Map(
  Object.entries({ Size: 2, Concat: 2, Read: 3, Gather: 3, Write: 4, Scatter: 4, Split: 4 }).map(([verb, count]) => [
    `TensorArray${verb}V3`,
    count,
  ]),
);

function isWriter({ op }: Vertex): boolean {
  return ARITIES.get(op) === 4;
}

function flowOf({ inputs }: Vertex): Edge {
  return inputs[inputs.length - 1];
}

/** The array that each handle refers to. */
function traceHandles(order: readonly Vertex[]): (edge: Edge) => Vertex | undefined {
  const arrays = new Map<Vertex, Vertex | undefined>();
  const arrayAt = (edge: Edge): Vertex | undefined => {
    if (edge.from.op === ARRAY) return edge.port === 0 ? edge.from : undefined;
    return isForwarded(edge) ? arrays.get(edge.from) : undefined;
  };
  for (const current of order) {
    const sources = forwardedBy(current);
    if (sources.length === 1) arrays.set(current, arrayAt(sources[0]));
  }
  return arrayAt;
}

/** The array of each node that uses one or passes its flow on. Undefined if lists cannot stand in for the arrays. */
function traceFlows(order: readonly Vertex[]): Map<Vertex, Vertex> | undefined {
  const arrayAt = traceHandles(order);
  const owners = new Map<Vertex, Vertex>();
  for (const user of order.filter(({ op }) => ARITIES.has(op))) {
    requireInputs(user, ARITIES.get(user.op) as number);
    const array = arrayAt(user.inputs[0]);
    if (array === undefined) return undefined;
    owners.set(user, array);
  }
  const flowsInto = (node: Vertex): readonly Edge[] => (ARITIES.has(node.op) ? [flowOf(node)] : forwardedBy(node));
  for (const [current, array] of owners) {
    for (const edge of flowsInto(current)) {
      const { from, port } = edge;
      if (isForwarded(edge) && !owners.has(from)) owners.set(from, array);
      // The older ops start from a constant flow.
      const isStart = (from === array && port === 1) || (from.op === 'Const' && from.inputs.length === 0);
      if (!isStart && !((isWriter(from) || isForwarded(edge)) && owners.get(from) === array)) return undefined;
    }
  }
  const isFlow = (edge: Edge): boolean =>
    edge.from.op === ARRAY ? edge.port === 1 : isWriter(edge.from) || (isForwarded(edge) && owners.has(edge.from));
  const written = new Set<string>();
  const read = new Set<Vertex>();
  for (const current of order) {
    const flows = owners.has(current) ? flowsInto(current) : [];
    for (const { from } of flows) read.add(from);
    const takesHandle = ARITIES.has(current.op) || current.op === CLOSE || forwardedBy(current).length === 1;
    const isStray = (edge: Edge, index: number): boolean =>
      isFlow(edge) ? !flows.includes(edge) : arrayAt(edge) !== undefined && !(takesHandle && index === 0);
    if (current.inputs.some(isStray)) return undefined;
    if (!isWriter(current)) continue;
    // Two writes from one flow would make two lists, each without the other's element.
    const version = `${owners.get(current)?.name} ${nameOf(flowOf(current))}`;
    if (written.has(version)) return undefined;
    written.add(version);
  }
  return order.every((each) => !isWriter(each) || read.has(each)) ? owners : undefined;
}

function elementShape(rewrite: Rewrite, node: Vertex, anchor: Edge): Edge {
  const declared = attrOf(node, 'element_shape', 'shape');
  const shape = declared && toPartialShape(declared, `The element_shape of '${node.name}'`);
  return intsFor(rewrite, node, anchor, shape?.map((size) => size ?? -1) ?? -1);
}

function convertUser(rewrite: Rewrite, user: Vertex, array: Vertex): void {
  const list = flowOf(user);
  const [, first, second] = user.inputs;
  const attrs: Attrs = { element_dtype: typeAttr(attrOf(array, 'dtype', 'type') ?? 0) };
  const shape = (): Edge => elementShape(rewrite, user, list);
  if (user.op === 'TensorArraySizeV3') become(user, 'TensorListLength', [list]);
  else if (user.op === 'TensorArrayConcatV3') become(user, 'TensorListConcat', [list], concatAttrs(user, attrs));
  else if (user.op === 'TensorArrayReadV3') become(user, 'TensorListGetItem', [list, first, shape()], attrs);
  else if (user.op === 'TensorArrayGatherV3') become(user, 'TensorListGather', [list, first, shape()], attrs);
  else if (user.op === 'TensorArraySplitV3') {
    become(user, 'TensorListSplit', [first, shape(), second], { ...attrs, shape_type: typeAttr(INT32) });
  } else if (user.op === 'TensorArrayScatterV3') {
    become(user, 'TensorListScatterIntoExistingList', [list, second, first], attrs);
  } else {
    const grows = { case: 'b', value: attrOf(array, 'dynamic_size', 'b') ?? false } as const;
    become(user, 'TensorListSetItem', [list, first, second], { ...attrs, resize_if_index_out_of_bounds: grows });
  }
}

function concatAttrs(concat: Vertex, attrs: Attrs): Attrs {
  const inner = attrOf(concat, 'element_shape_except0', 'shape');
  if (inner === undefined || inner.unknownRank) return attrs;
  return { ...attrs, element_shape: { case: 'shape', value: { ...inner, dim: [{ size: -1n }, ...inner.dim] } } };
}

function convertArray(rewrite: Rewrite, array: Vertex): void {
  requireInputs(array, 1);
  const [size] = array.inputs;
  become(array, 'TensorListReserve', [elementShape(rewrite, array, size), size], {
    element_dtype: typeAttr(attrOf(array, 'dtype', 'type') ?? 0),
    shape_type: typeAttr(INT32),
  });
}

export function replaceTensorArrays(rewrite: Rewrite, sink: Vertex): void {
  const order = ordered(sink);
  const arrays = order.filter(({ op }) => op === ARRAY);
  const owners = arrays.length > 0 ? traceFlows(order) : undefined;
  if (owners === undefined) return;
  const closers = order.filter(({ op }) => op === CLOSE);
  const users = [...owners.keys()].filter(({ op }) => ARITIES.has(op));
  for (const each of forwardersTo([...users, ...closers].flatMap(({ inputs }) => inputs.slice(0, 1)))) {
    retype(each, VARIANT);
  }
  for (const [current, array] of owners) {
    const isUser = ARITIES.has(current.op);
    const flows = isUser ? [flowOf(current)] : forwardedBy(current);
    const startsHere = (edge: Edge): boolean => flows.includes(edge) && [ARRAY, 'Const'].includes(edge.from.op);
    current.inputs = current.inputs.map((edge) => (startsHere(edge) ? output(array) : edge));
    if (isUser) convertUser(rewrite, current, array);
    else retype(current, VARIANT);
  }
  for (const closer of closers) {
    closer.controls = [...closer.controls, ...closer.inputs.map(({ from }) => from)];
    become(closer, 'NoOp', []);
  }
  for (const array of arrays) convertArray(rewrite, array);
}
