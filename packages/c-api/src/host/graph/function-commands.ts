import { invalidArgument } from '@haft/core/internal';
import { encodeProto, printProto, toEntries, toMap } from '@haft/formats/internal';
import type { Reader } from '../channel/lane.js';
import { lookUp } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { type FunctionDef, HeldFunction, nameOf, writeFunction } from '../library.js';
import { decode } from '../protos.js';
import { readGraph, readNodes, readPorts } from './graph.js';
import { graphToFunction } from './to-function.js';

function readDefinition(request: Reader): FunctionDef {
  return lookUp(request.int(), HeldFunction).definition;
}

export const FUNCTION_COMMANDS: Commands = {
  'function.decode': (request, reply) => writeFunction(reply, decode('FunctionDef', request.bytes())),
  'function.encode': (request, reply) => reply.bytes(encodeProto('FunctionDef', readDefinition(request))),
  'function.print': (request, reply) => reply.text(printProto('FunctionDef', readDefinition(request))),

  'function.fromGraph'(request, reply) {
    const readNames = (): string[] => request.list(() => request.text());
    const graph = readGraph(request);
    const [name, appendsHash, takesAll] = [request.text(), request.bool(), request.bool()];
    const nodes = readNodes(request, graph);
    const definition = graphToFunction(graph, {
      name,
      appendsHash,
      nodes: takesAll ? undefined : nodes,
      inputs: readPorts(request, graph),
      outputs: readPorts(request, graph),
      outputNames: readNames(),
      controlOutputs: readNodes(request, graph),
      controlOutputNames: readNames(),
      description: request.text(),
    });
    writeFunction(reply, definition);
  },

  'function.attr'(request, reply) {
    const [definition, name] = [readDefinition(request), request.text()];
    const attr = toMap(definition.attr).get(name);
    if (attr === undefined) throw invalidArgument(`The function ${nameOf(definition)} has no attribute '${name}'.`);
    reply.bytes(encodeProto('AttrValue', attr));
  },

  'function.setAttr'(request) {
    const held = lookUp(request.int(), HeldFunction);
    const attrs = toMap(held.definition.attr).set(request.text(), decode('AttrValue', request.bytes()));
    held.definition = { ...held.definition, attr: toEntries(attrs) };
  },

  'graph.addFunction'(request) {
    const [graph, fn, gradients] = [readGraph(request), readDefinition(request), request.list(readDefinition)];
    const gradient = gradients.map((each) => ({ functionName: nameOf(fn), gradientFunc: nameOf(each) }));
    graph.library = graph.library.with({ function: [fn, ...gradients], gradient });
  },

  'graph.removeFunction'(request) {
    const graph = readGraph(request);
    const library = graph.library.with(undefined);
    library.remove(request.text());
    graph.library = library;
  },

  'graph.functionCount': (request, reply) => reply.int(readGraph(request).library.definitions.length),

  'graph.functions': (request, reply) =>
    reply.list(readGraph(request).library.definitions.slice(0, request.int()), (each) => writeFunction(reply, each)),
};
