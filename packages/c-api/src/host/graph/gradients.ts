// Adds the nodes of gradients to a graph.
//
// The backward ops are traced in a function whose parameters stand for the graph's own tensors, so no forward op is
// repeated, and then that function's nodes are written into the graph.

import { GraphContext } from '@haft/backend-graph';
import { type AbstractTensorHandle, type GradientFunction, type GradientRegistry, Tape } from '@haft/core';
import { invalidArgument, missingGradient } from '@haft/core/internal';
import { attrsFor, createProto, Library, NO_BINDINGS, NodeList } from '@haft/formats/internal';
import { createGradientRegistry } from '@haft/ops';
import { findOp, isTrackable, type OpDef } from '@haft/ops/internal';
import { checkNodeName, type Graph, uniqueName } from './graph.js';
import { edgeOf, type Node, type Port, specOf } from './node.js';

export interface GradientRequest {
  /** Empty for a default. */
  readonly prefix: string;
  readonly targets: readonly Port[];
  readonly sources: readonly Port[];
  readonly seeds: readonly Port[];
}

/** It marks the names of the graph's own tensors among those of the new nodes. No node's name can start with it. */
const OUTSIDE = '#';

let registry: GradientRegistry | undefined;

/** The nodes that lie on a path from a source to a target, in order. */
function nodesBetween(graph: Graph, { sources, targets }: GradientRequest): Node[] {
  const sourceEdges = new Set(sources.map(edgeOf));
  const downstream = new Set<Node>();
  for (const node of graph.nodes) {
    if (node.inputs.some((input) => downstream.has(input.node) || sourceEdges.has(edgeOf(input)))) downstream.add(node);
  }
  const upstream = new Set(targets.map(({ node }) => node));
  for (const node of upstream) for (const input of node.inputs) upstream.add(input.node);
  return graph.nodes.filter((node) => downstream.has(node) && upstream.has(node));
}

class BackwardTrace {
  readonly context = new GraphContext('gradients');
  /** The tensors that the parameters stand for. */
  readonly args: string[] = [];
  readonly #handles = new Map<string, AbstractTensorHandle>();

  handleOf(port: Port): AbstractTensorHandle {
    const handle = this.#handles.get(edgeOf(port)) ?? this.#standIn(port);
    this.#handles.set(edgeOf(port), handle);
    return handle;
  }

  record(tape: Tape, node: Node): void {
    registry ??= createGradientRegistry();
    const opName = node.def.op;
    const rule = registry.lookup(opName);
    if (rule === null) return;
    const inputs = node.inputs.map((input) => this.handleOf(input));
    const outputs = node.outputTypes.map((_, index) => this.handleOf(node.port(index)));
    let gradient: GradientFunction = missingGradient(opName);
    if (rule !== undefined && 'create' in rule) {
      const attrs = attrsFor(findOp(opName) as OpDef, node.def, NO_BINDINGS);
      gradient = rule.create({ opName, inputs, outputs, attrs, skipInputIndices: [] });
    }
    tape.recordOperation(inputs, outputs, gradient);
  }

  /** Axes and sizes are embedded, since gradients look at them. */
  #standIn(port: Port): AbstractTensorHandle {
    const spec = specOf(port);
    const value = isTrackable(spec) ? spec.fixedValue?.() : undefined;
    if (value !== undefined) return this.context.createConstant(value);
    this.args.push(OUTSIDE + edgeOf(port));
    return this.context.addParameter(spec);
  }
}

function scopeFor(graph: Graph, prefix: string): string {
  const taken = graph.takenNames();
  if (prefix === '') return uniqueName('gradients', (name) => taken.has(name));
  checkNodeName(prefix);
  if (taken.has(prefix)) throw invalidArgument(`The prefix '${prefix}' is already in use in the graph.`);
  return prefix;
}

export function addGradients(graph: Graph, request: GradientRequest): { added: Node[]; gradients: Port[] } {
  const scope = scopeFor(graph, request.prefix);
  const [trace, tape] = [new BackwardTrace(), new Tape()];
  const [targets, sources, seeds] = [request.targets, request.sources, request.seeds].map((ports) =>
    ports.map((port) => trace.handleOf(port)),
  );
  for (const source of sources) tape.watch(source);
  for (const node of nodesBetween(graph, request)) trace.record(tape, node);
  const results = tape.computeGradient(trace.context, targets, sources, seeds).map((result, index) => {
    if (result !== null) return result;
    throw invalidArgument(`No gradient reaches ${edgeOf(request.sources[index])} from the outputs.`);
  });

  const [list, library] = [new NodeList(), new Library()];
  const written = library.writeBody(trace.context.finalize(results), trace.args, list, 'graph');
  const place = (edge: string): string => (edge[0] === OUTSIDE ? edge.slice(1) : edge.replace(/^\^?/, `$&${scope}/`));
  const defs = list.nodes.map((node) => {
    const def = createProto('NodeDef', node);
    return { ...def, name: place(def.name), input: def.input.map(place) };
  });
  const added = graph.add(defs, { library: graph.library.with(createProto('FunctionDefLibrary', library.proto)) });
  const gradients = written.results.map(({ edge }) => {
    const [name, index] = place(edge).split(':');
    return (graph.find(name) as Node).port(Number(index));
  });
  return { added, gradients };
}
