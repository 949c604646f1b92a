import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { declaredLength } from '@haft/ops/internal';
import { attrsFor, type Bindings, findAttr, NO_BINDINGS } from './attrs.js';
import { type Body, type Edge, type NodeDef, parseEdge, tensorName } from './body.js';
import type { DecodedGraph, FunctionName, LibraryFunction } from './decoded-graph.js';
import { translate } from './op-kinds.js';

const located = new WeakSet<StatusError>();

/** The values of one pass over a graph, or of one call of a function. */
export class Frame<Value> {
  readonly #outputs = new Map<string, readonly Value[] | { readonly all: Value }>();

  constructor(
    readonly graph: DecodedGraph,
    readonly body: Body,
    private readonly fed: ReadonlyMap<string, Value>,
    readonly bindings: Bindings = NO_BINDINGS,
  ) {}

  /** The frame for a call that one of this frame's nodes makes. */
  enter(callee: FunctionName, args: readonly Value[]): { fn: LibraryFunction; frame: Frame<Value> } {
    const fn = this.graph.function(callee.name);
    if (args.length !== fn.parameters.length) {
      throw invalidArgument(`${fn.body.subject} takes ${fn.parameters.length} arguments, but is given ${args.length}.`);
    }
    const bindings = fn.signature.attr.flatMap(({ name, defaultValue }) => {
      const attr = findAttr(callee.attr, name, this.bindings) ?? defaultValue?.value;
      return attr ? [[name, attr] as const] : [];
    });
    const fed = new Map(fn.parameters.map((name, index) => [name, args[index]]));
    return { fn, frame: new Frame(this.graph, fn.body, fed, new Map(bindings)) };
  }

  /** With `all`, one value stands for all of the node's outputs. */
  set(node: NodeDef, outputs: readonly Value[] | { readonly all: Value }): void {
    this.#outputs.set(node.name, outputs);
  }

  get(name: string): Value {
    const edge = parseEdge(name);
    const outputs = this.#outputs.get(edge.node) ?? [];
    const value =
      this.fed.get(tensorName(edge)) ?? ('all' in outputs ? outputs.all : outputs[this.#offsetOf(edge) + edge.index]);
    if (value === undefined) throw invalidArgument(`there is no tensor '${name}': its node has no such output.`);
    return value;
  }

  inputsOf(node: NodeDef): Value[] {
    return node.input.filter((name) => !name.startsWith('^')).map((name) => this.get(name));
  }

  /** Adds the node to a status error's message, unless a node within it is already there. */
  locate(error: unknown, node: NodeDef): unknown {
    if (!(error instanceof StatusError) || located.has(error)) return error;
    // A missing attribute is NOT_FOUND to the caller of an op, but here it is a fault in the file.
    const code = /attribute \w+ is required/.test(error.message) ? 'INVALID_ARGUMENT' : error.code;
    const placed = new StatusError(
      code,
      `${error.message}\n  at the ${node.op} '${node.name}' in ${this.body.subject}`,
    );
    located.add(placed);
    return placed;
  }

  /** How many outputs of a node come before the one that an edge names. */
  #offsetOf({ node: name, output }: Edge): number {
    const node = this.body.find(name);
    if (output === undefined || node === undefined) return 0;
    const translation = translate(node.op);
    if (translation === undefined) {
      return this.graph.function(node.op).signature.outputArg.findIndex((arg) => arg.name === output);
    }
    const outputs = Object.entries(translation.def?.outputs ?? {});
    if (translation.def === undefined || outputs.length <= 1) return 0;
    const position = outputs.findIndex(([key]) => key === output);
    if (position < 0) return Number.NaN;
    const attrs = attrsFor(translation.def, node, this.bindings);
    const lengths = outputs.slice(0, position).map(([, arg]) => declaredLength(arg, attrs) ?? 0);
    return lengths.reduce((sum, length) => sum + length, 0);
  }
}
