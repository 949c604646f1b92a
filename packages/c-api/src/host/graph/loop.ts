// The loops of TF_NewWhile, each of which becomes one While node.

import { areCompatible, formatType, invalidArgument } from '@haft/core/internal';
import { valueTypeOf } from '@haft/formats/internal';
import { makeAttr } from '../attrs.js';
import type { Reply } from '../channel/lane.js';
import type { Commands } from '../channel/server.js';
import { nameOf } from '../library.js';
import { addNode } from './add-node.js';
import { type Graph, readGraph, readPorts, uniqueName, writeNodes, writePort } from './graph.js';
import { type Node, type Port, specOf, typeOf } from './node.js';
import { graphToFunction } from './to-function.js';

interface Part {
  readonly graph: Graph;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

function addLoop(graph: Graph, name: string, initial: readonly Port[], cond: Part, body: Part): Node {
  const test = specOf(cond.outputs[0]);
  if (test.dtype !== 'bool' || !areCompatible(test.shape, [])) {
    throw invalidArgument(`The condition of the loop '${name}' must be a bool scalar, not ${formatType(test)}.`);
  }
  const changed = body.outputs.findIndex((output, index) => typeOf(output) !== typeOf(body.inputs[index]));
  if (changed >= 0) throw invalidArgument(`The body of the loop '${name}' changes the dtype of variable ${changed}.`);

  const functions = Object.entries({ cond, body }).map(([role, { graph: part, inputs, outputs }]) => {
    const fn = graphToFunction(part, { name: `while_${role}`, appendsHash: true, inputs, outputs });
    return { fn, used: part.library.definitions, attr: [role, makeAttr('func', { name: nameOf(fn) })] as const };
  });
  const library = graph.library.with({ function: functions.flatMap(({ fn, used }) => [...used, fn]) });
  const unique = uniqueName(name, (each) => graph.find(each) !== undefined);
  const attrs = functions.map(({ attr }) => attr);
  return addNode(graph, { op: 'While', name: unique, inputs: [{ isList: true, ports: initial }], attrs }, library);
}

function writeOutputs(reply: Reply, nodes: readonly Node[]): void {
  writeNodes(reply, nodes);
  const ports = nodes.flatMap((node) => node.outputTypes.map((_, index) => node.port(index)));
  reply.list(ports, (port) => writePort(reply, port));
}

export const LOOP_COMMANDS: Commands = {
  'graph.addLoopInputs'(request, reply) {
    const [graph, prefix] = [readGraph(request), request.text()];
    const placeholders = readPorts(request, readGraph(request)).map((port, index) => {
      const attrs = [['dtype', makeAttr('type', valueTypeOf(typeOf(port)))] as const];
      return addNode(graph, { op: 'Placeholder', name: `${prefix}${index}`, attrs });
    });
    writeOutputs(reply, placeholders);
  },

  'graph.addLoop'(request, reply) {
    const readPart = (): Part => {
      const graph = readGraph(request);
      return { graph, inputs: readPorts(request, graph), outputs: readPorts(request, graph) };
    };
    const graph = readGraph(request);
    writeOutputs(reply, [addLoop(graph, request.text(), readPorts(request, graph), readPart(), readPart())]);
  },
};
