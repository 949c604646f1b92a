// Adds the nodes of a GraphDef to a graph.

import { invalidArgument } from '@haft/core/internal';
import { CONTROL, type NodeDef, type Proto, parseEdge, shapeProtoOf, toEntries, toMap } from '@haft/formats/internal';
import { contentsOf, makeAttr } from '../attrs.js';
import { completeAttrs, typesOf } from '../declarations.js';
import { inputName } from './add-node.js';
import { checkNodeName, type Graph, uniqueName } from './graph.js';
import type { Node, Port } from './node.js';
import { shapesIn } from './shapes.js';

/** A tensor of the GraphDef, or with the index CONTROL, a node. */
export interface ImportedName {
  readonly node: string;
  readonly index: number;
}

export interface ImportOptions {
  readonly prefix?: string;
  readonly defaultDevice?: string;
  readonly uniquifiesNames?: boolean;
  readonly uniquifiesPrefix?: boolean;
  /** What to use, of the graph as it was, in place of parts of the GraphDef. */
  readonly mappings?: readonly { readonly from: ImportedName; readonly to: Port }[];
  readonly controlDependencies?: readonly Node[];
  readonly returnedOutputs?: readonly ImportedName[];
  readonly returnedNodes?: readonly string[];
}

export interface ImportResults {
  readonly added: readonly Node[];
  readonly outputs: readonly Port[];
  readonly nodes: readonly Node[];
  /** The mappings that nothing used, and that name nothing in the GraphDef. */
  readonly missing: readonly ImportedName[];
}

/** The last version of GraphDef in which a placeholder with no axes could have any shape. */
const LAST_LEGACY_PLACEHOLDER = 21;

function keyOf({ node, index }: ImportedName): string {
  return `${node}:${index}`;
}

/** Each node after its inputs, but for the edges that close a loop, and otherwise as in the file. */
function inOrder(nodes: readonly NodeDef[], sourcesOf: (node: NodeDef) => NodeDef[]): NodeDef[] {
  const [ordered, open] = [new Set<NodeDef>(), new Set<NodeDef>()];
  const stack = nodes.toReversed();
  for (let node = stack.at(-1); node !== undefined; node = stack.at(-1)) {
    if (ordered.has(node) || open.delete(node)) {
      ordered.add(node);
      stack.pop();
      continue;
    }
    open.add(node);
    for (const source of sourcesOf(node).reverse()) {
      if (ordered.has(source) || (node.op.endsWith('Merge') && source.op.endsWith('NextIteration'))) continue;
      if (open.has(source)) throw invalidArgument(`The GraphDef has a cycle through the node '${source.name}'.`);
      stack.push(source);
    }
  }
  return [...ordered];
}

class Importer {
  readonly #defs = new Map<string, NodeDef>();
  readonly #names = new Map<string, string>();
  readonly #mappings: ReadonlyMap<string, Port>;
  readonly #usedMappings = new Set<string>();
  readonly #scope: string;

  constructor(
    private readonly graph: Graph,
    private readonly proto: Proto<'GraphDef'>,
    private readonly options: ImportOptions,
  ) {
    for (const def of proto.node) {
      if (this.#defs.has(def.name)) throw invalidArgument(`The GraphDef has two nodes named '${def.name}'.`);
      this.#defs.set(def.name, def);
    }
    this.#mappings = new Map(options.mappings?.map(({ from, to }) => [keyOf(from), to]));
    const taken = graph.takenNames();
    const prefix = (options.prefix ?? '').replace(/\/$/, '');
    if (prefix !== '') checkNodeName(prefix);
    const scope = options.uniquifiesPrefix ? uniqueName(prefix, (name) => taken.has(name)) : prefix;
    this.#scope = scope === '' ? '' : `${scope}/`;
    const mayRename = scope === '' && options.uniquifiesNames;
    for (const name of this.#defs.keys()) {
      const isTaken = (other: string): boolean => taken.has(other) || this.#defs.has(other);
      const unique = mayRename && taken.has(name) ? uniqueName(name, isTaken) : this.#scope + name;
      if (mayRename) taken.add(unique);
      this.#names.set(name, unique);
    }
  }

  run(): ImportResults {
    const { graph, options } = this;
    const { returnedOutputs = [], returnedNodes = [], mappings = [] } = options;
    const library = graph.library.with(this.proto.library);
    const ordered = inOrder(this.proto.node, (node) => this.#sourcesOf(node));
    for (const name of returnedNodes) this.#newName(name);
    for (const output of returnedOutputs) {
      if (this.#mapped(output) === undefined) this.#checkOutput(output, library);
    }
    const defs = ordered.map((def) => this.#rewrite(def));
    const added = graph.add(defs, { library });
    const nodeOf = (name: string): Node => graph.find(this.#newName(name)) as Node;
    const exists = ({ node, index }: ImportedName): boolean =>
      this.#defs.has(node) && index < nodeOf(node).outputTypes.length;
    return {
      added,
      outputs: returnedOutputs.map((each) => this.#mapped(each) ?? { node: nodeOf(each.node), index: each.index }),
      nodes: returnedNodes.map(nodeOf),
      missing: mappings.map(({ from }) => from).filter((from) => !this.#usedMappings.has(keyOf(from)) && !exists(from)),
    };
  }

  #newName(name: string): string {
    const renamed = this.#names.get(name);
    if (renamed === undefined) throw invalidArgument(`The GraphDef has no node named '${name}'.`);
    return renamed;
  }

  /** Before the graph changes, so that a failure leaves it as it was. */
  #checkOutput({ node, index }: ImportedName, library: Graph['library']): void {
    this.#newName(node);
    const def = this.#defs.get(node) as NodeDef;
    const declaration = library.requireDeclaration(def.op);
    const count = typesOf(def.op, declaration.outputArg, completeAttrs(declaration, toMap(def.attr))).length;
    if (index < CONTROL || index >= count) throw invalidArgument(`The node '${node}' has no output ${index}.`);
  }

  #mapped(name: ImportedName): Port | undefined {
    const port = this.#mappings.get(keyOf(name));
    if (port !== undefined) this.#usedMappings.add(keyOf(name));
    return port;
  }

  #sourcesOf({ input }: NodeDef): NodeDef[] {
    const edges = input.map(parseEdge).filter((edge) => !this.#mappings.has(keyOf(edge)));
    return edges.flatMap(({ node }) => this.#defs.get(node) ?? []);
  }

  #rewrite(def: NodeDef): NodeDef {
    const inputs = def.input.map((text) => {
      const edge = parseEdge(text);
      const port = this.#mapped(edge);
      if (port !== undefined) return edge.index === CONTROL ? `^${port.node.name}` : inputName(port);
      return text.replace(edge.node, () => this.#newName(edge.node));
    });
    // The other nodes wait for these through their inputs.
    const dependencies = this.#sourcesOf(def).length === 0 ? (this.options.controlDependencies ?? []) : [];
    const controls = new Set([
      ...inputs.filter((each) => each[0] === '^'),
      ...dependencies.map(({ name }) => `^${name}`),
    ]);
    return {
      ...def,
      name: this.#newName(def.name),
      input: [...inputs.filter((each) => each[0] !== '^'), ...controls],
      device: def.device || (this.options.defaultDevice ?? ''),
      attr: this.#rewriteAttrs(def),
    };
  }

  #rewriteAttrs(def: NodeDef): NodeDef['attr'] {
    const attrs = toMap(def.attr);
    const rewriteText = (name: string, rewrite: (text: string) => string): void => {
      const attr = attrs.get(name);
      const { kind, isList, values } = attr ? contentsOf(attr) : { kind: undefined, isList: false, values: [] };
      if (kind !== 'string') return;
      const rewritten = values.map((bytes) => Buffer.from(rewrite(Buffer.from(bytes as Uint8Array).toString())));
      attrs.set(name, makeAttr(kind, isList ? rewritten : rewritten[0]));
    };
    rewriteText('_class', (text) => text.replace(/(?<=^loc:@).*/, (name) => this.#names.get(name) ?? name));
    rewriteText('frame_name', (text) => this.#scope + text);
    const isLegacy = def.op === 'Placeholder' && (this.proto.versions?.producer ?? 0) <= LAST_LEGACY_PLACEHOLDER;
    if (isLegacy && shapesIn(attrs.get('shape'))[0]?.length === 0)
      attrs.set('shape', makeAttr('shape', shapeProtoOf(null)));
    return toEntries(attrs);
  }
}

export function importGraphDef(graph: Graph, proto: Proto<'GraphDef'>, options: ImportOptions = {}): ImportResults {
  return new Importer(graph, proto, options).run();
}
