// Turns what the program has said of a node into one.

import { sameValue } from '@haft/backend-graph/internal';
import { invalidArgument } from '@haft/core/internal';
import { createProto, toEntries, valueTypeOf } from '@haft/formats/internal';
import { type Attr, makeAttr } from '../attrs.js';
import type { Argument } from '../declarations.js';
import type { Graph } from './graph.js';
import { type Node, type Port, typeOf } from './node.js';

/** What is given for one declared input. */
export interface GivenInput {
  readonly isList: boolean;
  readonly ports: readonly Port[];
}

export interface Description {
  readonly op: string;
  readonly name: string;
  readonly device?: string;
  readonly inputs?: readonly GivenInput[];
  readonly controlInputs?: readonly Node[];
  readonly colocated?: readonly Node[];
  readonly attrs: readonly (readonly [string, Attr])[];
}

/** As TensorFlow writes it in a graph, with no number for the first output. */
export function inputName({ node, index }: Port): string {
  return index === 0 ? node.name : `${node.name}:${index}`;
}

function impliedAttrs(op: string, arg: Argument, { isList, ports }: GivenInput): [string, Attr][] {
  if (isList !== (arg.numberAttr !== '' || arg.typeListAttr !== '')) {
    throw invalidArgument(`${op}: the input ${arg.name} needs ${isList ? 'TF_AddInput' : 'TF_AddInputList'}.`);
  }
  const types = ports.map((port) => valueTypeOf(typeOf(port)));
  const attrs: [string, Attr][] = [];
  if (arg.typeListAttr !== '') attrs.push([arg.typeListAttr, makeAttr('type', types)]);
  if (arg.numberAttr !== '') attrs.push([arg.numberAttr, makeAttr('int', BigInt(types.length))]);
  if (arg.typeAttr !== '' && types.length > 0) attrs.push([arg.typeAttr, makeAttr('type', types[0])]);
  return attrs;
}

export function addNode(graph: Graph, description: Description, library = graph.library): Node {
  const { op, name, device, inputs = [], controlInputs = [], colocated = [] } = description;
  const declared = library.findDeclaration(op)?.inputArg;
  if (declared === undefined) throw invalidArgument(`No op or function is named '${op}'.`);
  if (inputs.length !== declared.length) {
    throw invalidArgument(`${op}: it takes ${declared.length} inputs, but '${name}' was given ${inputs.length}.`);
  }
  const attrs = new Map<string, Attr>();
  for (const [key, attr] of [...declared.flatMap((arg, i) => impliedAttrs(op, arg, inputs[i])), ...description.attrs]) {
    if (!sameValue(attrs.get(key) ?? attr, attr)) {
      throw invalidArgument(`${op}: the inputs and attributes of '${name}' give ${key} two different values.`);
    }
    attrs.set(key, attr);
  }
  const classes = [...new Set(colocated.map((node) => `loc:@${node.name}`))].sort().map((each) => Buffer.from(each));
  if (classes.length > 0) attrs.set('_class', makeAttr('string', classes));
  const input = [
    ...inputs.flatMap(({ ports }) => ports.map(inputName)),
    ...new Set(controlInputs.map((node) => `^${node.name}`)),
  ];
  const def = createProto('NodeDef', { name, op, device, input, attr: toEntries(attrs) });
  return graph.add([def], { library, isStrict: true })[0];
}
