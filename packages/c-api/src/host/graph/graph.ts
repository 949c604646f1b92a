import { StatusError } from '@haft/core';
import { areCompatible, invalidArgument, RefCounted } from '@haft/core/internal';
import {
  CONTROL,
  createProto,
  DecodedGraph,
  GRAPH_VERSIONS,
  type Init,
  type NodeDef,
  type Proto,
  parseEdge,
  toMap,
} from '@haft/formats/internal';
import type { Reader, Reply } from '../channel/lane.js';
import { lookUp } from '../channel/objects.js';
import { FunctionLibrary } from '../library.js';
import { Node, OUTPUT_SHAPES, type Port } from './node.js';
import { inferSpecs, refine, shapesIn } from './shapes.js';

const VALID_NAME = /^[A-Za-z0-9.][\w.>/-]*$/;

export function checkNodeName(name: string): void {
  if (VALID_NAME.test(name)) return;
  throw invalidArgument(
    `'${name}' cannot name a node: start with a letter or a digit, and go on with those, _, ., - and /.`,
  );
}

/** Names the node in what `action` throws. Whatever is wrong with a node is INVALID_ARGUMENT. */
function atNode<T>({ name, op }: NodeDef, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof StatusError ? invalidArgument(`The ${op} '${name}': ${error.message}`) : error;
  }
}

/** What a TF_Graph stands for. It only ever grows. */
export class Graph extends RefCounted {
  /** Each comes after its inputs, but for the edges that lead back in TensorFlow 1's loops. */
  readonly nodes: Node[] = [];
  readonly #byName = new Map<string, Node>();
  #library = new FunctionLibrary();
  #decoded: DecodedGraph | undefined;

  get library(): FunctionLibrary {
    return this.#library;
  }

  set library(library: FunctionLibrary) {
    this.#library = library;
    this.#decoded = undefined;
  }

  get proto(): Init<Proto<'GraphDef'>> {
    return { node: this.nodes.map(({ def }) => def), library: this.#library.proto, versions: GRAPH_VERSIONS };
  }

  /** The graph as it is now, for the importer. */
  get decoded(): DecodedGraph {
    this.#decoded ??= new DecodedGraph(createProto('GraphDef', { ...this.proto, library: this.#library.runnable }));
    return this.#decoded;
  }

  find(name: string): Node | undefined {
    return this.#byName.get(name);
  }

  /** The name of every node, and of every scope that has one in it. */
  takenNames(): Set<string> {
    const names = new Set(this.#byName.keys());
    for (const name of names) if (name.includes('/')) names.add(name.slice(0, name.lastIndexOf('/')));
    return names;
  }

  /** Adds all of the nodes and switches to `library`, or changes nothing. With `isStrict`, shapes must fit too. */
  add(defs: readonly NodeDef[], { library = this.#library, isStrict = false } = {}): Node[] {
    const added = new Map<string, Node>();
    for (const def of defs) {
      // TensorFlow takes any name here, but these could not be told from parts of an edge.
      if (/^$|^\^|:/.test(def.name)) checkNodeName(def.name);
      if (this.#byName.has(def.name) || added.has(def.name)) {
        throw invalidArgument(`There already is a node named '${def.name}'.`);
      }
      const declaration = library.requireDeclaration(def.op);
      const position = this.nodes.length + added.size;
      added.set(
        def.name,
        atNode(def, () => new Node(position, declaration, def)),
      );
    }
    const nodes = [...added.values()];
    for (const [index, node] of nodes.entries()) {
      atNode(node.def, () => {
        this.#link(node, added);
        node.specs = inferSpecs(node, isStrict);
        applyRecordedShapes(node, defs[index]);
      });
    }
    for (const node of nodes) {
      this.nodes.push(node);
      this.#byName.set(node.name, node);
    }
    this.library = library;
    return nodes;
  }

  #link(node: Node, added: ReadonlyMap<string, Node>): void {
    for (const input of node.def.input) {
      const edge = parseEdge(input);
      const source = added.get(edge.node) ?? this.#byName.get(edge.node);
      if (source === undefined || edge.output !== undefined)
        throw invalidArgument(`its input '${input}' does not exist.`);
      if (edge.index === CONTROL) node.controlInputs.push(source);
      else node.inputs.push(source.port(edge.index));
    }
    node.checkInputs();
  }
}

function applyRecordedShapes(node: Node, given: NodeDef): void {
  const recorded = shapesIn(toMap(given.attr).get(OUTPUT_SHAPES));
  node.specs = node.specs.map((spec, index) => {
    const shape = recorded[index] ?? null;
    return areCompatible(spec.shape, shape) ? { ...spec, shape: refine(spec.shape, shape) } : spec;
  });
}

/** `name`, or that with the first number after it that makes it new. */
export function uniqueName(name: string, isTaken: (name: string) => boolean, firstNumber = 1): string {
  let unique = name;
  for (let number = firstNumber; isTaken(unique); number++) unique = `${name}_${number}`;
  return unique;
}

export function readGraph(request: Reader): Graph {
  return lookUp(request.int(), Graph);
}

/** With `graph`, it refuses a node of any other. */
export function readNode(request: Reader, graph?: Graph): Node {
  const owner = readGraph(request);
  const node = owner.nodes[request.int()];
  if (graph === undefined || owner === graph) return node;
  throw invalidArgument(`The node '${node.name}' belongs to another graph.`);
}

export function readNodes(request: Reader, graph: Graph): Node[] {
  return request.list(() => readNode(request, graph));
}

export function readPort(request: Reader, graph: Graph): Port {
  return readNode(request, graph).port(request.int());
}

export function readPorts(request: Reader, graph: Graph): Port[] {
  return request.list(() => readPort(request, graph));
}

export function writePort(reply: Reply, { node, index }: Port): void {
  reply.int(node.position).int(index);
}

/** The start of the reply to every command that adds nodes, from which the library mirrors them. */
export function writeNodes(reply: Reply, nodes: readonly Node[]): void {
  reply.list(nodes, ({ def, outputTypes }) => {
    reply.text(def.name).text(def.op).text(def.device);
    reply.list(outputTypes, (type) => reply.int(type));
  });
  for (const { inputs, controlInputs } of nodes) {
    reply.list(inputs, (input) => writePort(reply, input));
    reply.list(controlInputs, ({ position }) => reply.int(position));
  }
}
