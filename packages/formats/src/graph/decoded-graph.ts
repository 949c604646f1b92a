import type { TensorSpec } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { type Proto, toMap } from '../proto/index.js';
import { declaredType, findAttr, functionsIn } from './attrs.js';
import { Body, type NodeDef } from './body.js';
import { translate } from './op-kinds.js';
import { functionalize, functionalizeFunction } from './v1-control-flow/index.js';

export type FunctionName = Proto<'NameAttrList'>;

/** The last version of GraphDef in which a placeholder with no axes could have any shape. */
const LAST_LEGACY_PLACEHOLDER = 21;

/** A function of a graph's library. */
export class LibraryFunction {
  readonly signature: Proto<'OpDef'>;
  readonly body: Body;
  /** The names of the tensors that stand for its arguments, and of those that it returns. */
  readonly parameters: readonly string[];
  readonly results: readonly string[];
  readonly #roots: readonly string[];
  #order: readonly NodeDef[] | undefined;

  constructor({ signature, nodeDef, ret, controlRet }: Proto<'FunctionDef'>) {
    this.signature = signature as Proto<'OpDef'>;
    const subject = `the function ${this.signature.name}`;
    const returned = toMap(ret);
    this.body = new Body(nodeDef, subject);
    this.parameters = this.signature.inputArg.map(({ name }) => `${name}:0`);
    this.results = this.signature.outputArg.map(({ name }) => {
      const result = returned.get(name);
      if (result === undefined) throw invalidArgument(`${subject} does not say what its output '${name}' is.`);
      return result;
    });
    this.#roots = [...this.results, ...controlRet.map(({ value }) => `^${value}`)];
  }

  /** The nodes that a call runs. */
  get order(): readonly NodeDef[] {
    this.#order ??= this.body.order(this.#roots, new Set(this.parameters));
    return this.#order;
  }
}

/** A GraphDef, with its nodes and functions found by name. */
export class DecodedGraph {
  readonly body: Body;
  readonly #definitions: Map<string | undefined, Proto<'FunctionDef'>>;
  readonly #functions = new Map<string, LibraryFunction>();

  constructor(readonly proto: Proto<'GraphDef'>) {
    this.body = new Body(proto.node, 'the graph');
    this.#definitions = new Map(proto.library?.function.map((fn) => [fn.signature?.name, fn]));
  }

  function(name: string): LibraryFunction {
    const definition = this.#definitions.get(name);
    if (definition === undefined) throw invalidArgument(`the graph has no function named '${name}'.`);
    const known = this.#functions.get(name);
    if (known !== undefined) return known;
    const [rewritten, ...made] = functionalizeFunction(definition, this.#definitions);
    this.#define(made);
    const fn = new LibraryFunction(rewritten);
    this.#functions.set(name, fn);
    return fn;
  }

  /** The nodes to import for `roots`: the graph's own, unless TensorFlow 1's control flow has to be rewritten. */
  bodyFor(roots: readonly string[], feeds: Iterable<string>): Body {
    const rewritten = functionalize(this.proto, [...feeds], roots, this.#definitions);
    if (rewritten === this.proto) return this.body;
    this.#define(rewritten.library?.function ?? []);
    return new Body(rewritten.node, this.body.subject);
  }

  #define(definitions: readonly Proto<'FunctionDef'>[]): void {
    for (const definition of definitions) this.#definitions.set(definition.signature?.name, definition);
  }

  /** The function that a node does nothing but call. */
  calleeOf(node: NodeDef): FunctionName | undefined {
    const translation = translate(node.op);
    if (translation?.kind === 'call') return functionAttr(node, 'f');
    return translation === undefined && this.#definitions.has(node.op) ? { name: node.op, attr: node.attr } : undefined;
  }

  /** Undefined for a node that is no placeholder. */
  placeholderType(node: NodeDef): TensorSpec | undefined {
    if (translate(node.op)?.kind !== 'placeholder' && node.op !== 'PlaceholderWithDefault') return undefined;
    const isOld = (this.proto.versions?.producer ?? 0) <= LAST_LEGACY_PLACEHOLDER;
    return declaredType(node, isOld && node.op === 'Placeholder');
  }
}

export function functionAttr(node: NodeDef, name: string): FunctionName {
  const [fn] = functionsIn(findAttr(node.attr, name));
  if (fn === undefined) throw invalidArgument(`attribute ${name} of '${node.name}' must name a function.`);
  return fn;
}
