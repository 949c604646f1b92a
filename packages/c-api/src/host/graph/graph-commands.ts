import { invalidArgument, unrefAll } from '@haft/core/internal';
import { CONTROL, encodeProto, GRAPH_VERSIONS, printProto, translate } from '@haft/formats/internal';
import { readAttrs } from '../attrs.js';
import type { Reader } from '../channel/lane.js';
import { lend } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { decode } from '../protos.js';
import { writeValue } from '../tensors.js';
import { addNode } from './add-node.js';
import { addGradients } from './gradients.js';
import { Graph, readGraph, readNode, readNodes, readPort, readPorts, writeNodes, writePort } from './graph.js';
import { type ImportedName, type ImportOptions, importGraphDef } from './import.js';
import { LOOP_COMMANDS } from './loop.js';
import { type Node, type Port, specOf } from './node.js';
import { Session } from './session.js';
import { refine } from './shapes.js';

function readImportOptions(request: Reader, graph: Graph): ImportOptions {
  const readName = (): ImportedName => ({ node: request.text(), index: request.int() });
  const readMapping = (): { from: ImportedName; to: Port } => {
    const [from, node, index] = [readName(), readNode(request, graph), request.int()];
    if ((from.index === CONTROL) !== (index === CONTROL)) {
      throw invalidArgument(`The mapping of '${from.node}' must be between two tensors, or two control edges.`);
    }
    return { from, to: { node, index } };
  };
  return {
    prefix: request.text(),
    defaultDevice: request.text(),
    uniquifiesNames: request.bool(),
    uniquifiesPrefix: request.bool(),
    mappings: request.list(readMapping),
    controlDependencies: readNodes(request, graph),
    returnedOutputs: request.list(readName),
    returnedNodes: request.list(() => request.text()),
  };
}

function isConstant({ node }: Port): boolean {
  const needed = new Set<Node>([node]);
  for (const { inputs, controlInputs, declaration, def } of needed) {
    const isPlain = /^(plain|constant|identity)$/.test(translate(def.op)?.kind ?? '');
    if (!isPlain || declaration.isStateful || def.op.startsWith('Placeholder')) return false;
    for (const source of [...inputs.map((input) => input.node), ...controlInputs]) needed.add(source);
  }
  return true;
}

export const GRAPH_COMMANDS: Commands = {
  ...LOOP_COMMANDS,
  'graph.new': (_, reply) => reply.int(lend(new Graph())),
  'graph.encode': (request, reply) => reply.bytes(encodeProto('GraphDef', readGraph(request).proto)),
  'graph.print': (request, reply) => reply.text(printProto('GraphDef', readGraph(request).proto)),
  'graph.versions': (_, reply) => reply.bytes(encodeProto('VersionDef', { producer: GRAPH_VERSIONS.producer })),
  'graph.shape': (request, reply) => reply.shape(specOf(readPort(request, readGraph(request))).shape),

  'graph.opDef': (request, reply) =>
    reply.bytes(encodeProto('OpDef', readGraph(request).library.requireDeclaration(request.text()))),

  'graph.setShape'(request) {
    const port = readPort(request, readGraph(request));
    port.node.specs[port.index] = { ...specOf(port), shape: refine(specOf(port).shape, request.shape()) };
  },

  'graph.addNode'(request, reply) {
    const graph = readGraph(request);
    // An output that does not exist is the node's fault here, and so INVALID_ARGUMENT.
    const readSource = (): Port => ({ node: readNode(request, graph), index: request.int() });
    const node = addNode(graph, {
      op: request.text(),
      name: request.text(),
      device: request.text(),
      inputs: request.list(() => ({ isList: request.bool(), ports: request.list(readSource) })),
      controlInputs: readNodes(request, graph),
      colocated: readNodes(request, graph),
      attrs: readAttrs(request),
    });
    writeNodes(reply, [node]);
  },

  'graph.import'(request, reply) {
    const [graph, proto] = [readGraph(request), decode('GraphDef', request.bytes())];
    const { added, outputs, nodes, missing } = importGraphDef(graph, proto, readImportOptions(request, graph));
    writeNodes(reply, added);
    reply.list(outputs, (port) => writePort(reply, port));
    reply.list(nodes, ({ position }) => reply.int(position));
    reply.list(missing, ({ node }) => reply.text(node));
    reply.list(missing, ({ index }) => reply.int(index));
  },

  'graph.addGradients'(request, reply) {
    const graph = readGraph(request);
    const { added, gradients } = addGradients(graph, {
      prefix: request.text(),
      targets: readPorts(request, graph),
      sources: readPorts(request, graph),
      seeds: readPorts(request, graph),
    });
    writeNodes(reply, added);
    for (const gradient of gradients) writePort(reply, gradient);
  },

  'graph.evaluate'(request, reply) {
    const graph = readGraph(request);
    const port = readPort(request, graph);
    const isKnown = isConstant(port);
    reply.bool(isKnown);
    if (!isKnown) return;
    const session = new Session(graph);
    try {
      const results = session.run({ feeds: [], fetches: [port], targets: [] }, []);
      writeValue(reply, results[0]);
      unrefAll(results);
    } finally {
      session.unref();
    }
  },
};
