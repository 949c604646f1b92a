// Makes a function of part of a graph. It names things as TensorFlow does, since programs can read the FunctionDef.

import { createHash } from 'node:crypto';
import { invalidArgument } from '@haft/core/internal';
import { createProto, encodeProto, isReferenceType, toEntries, valueTypeOf } from '@haft/formats/internal';
import { lengthOf } from '../declarations.js';
import type { FunctionDef } from '../library.js';
import { type Graph, uniqueName } from './graph.js';
import { edgeOf, type Node, type Port, typeOf } from './node.js';

export interface FunctionParts {
  readonly name: string;
  readonly appendsHash: boolean;
  /** By default, every node but those of the inputs. */
  readonly nodes?: readonly Node[];
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** These may be empty, for names that follow those of the nodes. */
  readonly outputNames?: readonly string[];
  readonly controlOutputs?: readonly Node[];
  readonly controlOutputNames?: readonly string[];
  readonly description?: string;
}

const HASH_LENGTH = 11;

class Names {
  readonly #taken = new Set<string>();

  claim(hint: string): string {
    const name = uniqueName(hint, (each) => this.#taken.has(each), 0);
    this.#taken.add(name);
    return name;
  }

  /** Those of arguments start with a letter, and hold only lower-case letters, digits and underscores. */
  claimArgument({ node }: Port): string {
    return this.claim(
      node.name
        .toLowerCase()
        .replace(/\W/g, '_')
        .replace(/^[^a-z]*/, '') || 'unknown',
    );
  }

  claimExactly(name: string): string {
    if (this.#taken.has(name)) throw invalidArgument(`Two outputs cannot both be named '${name}'.`);
    return this.claim(name);
  }
}

function bodyOf(graph: Graph, { nodes, inputs }: FunctionParts): readonly Node[] {
  if (nodes !== undefined) return [...new Set(nodes)];
  const wide = inputs.find(({ node }) => node.outputTypes.length !== 1);
  if (wide !== undefined) {
    throw invalidArgument(`The node of the input ${edgeOf(wide)} has several outputs, so list the function's nodes.`);
  }
  const excluded = new Set(inputs.map(({ node }) => node));
  return graph.nodes.filter((node) => !excluded.has(node));
}

/** Within a function, an output goes by the name of the op's argument and its place there. */
function outputEdges({ declaration, attrs }: Node, name: string): string[] {
  return declaration.outputArg.flatMap((arg) =>
    Array.from({ length: lengthOf(declaration.name, arg, attrs) }, (_, index) => `${name}:${arg.name}:${index}`),
  );
}

export function graphToFunction(graph: Graph, parts: FunctionParts): FunctionDef {
  const { inputs, outputs, controlOutputs = [] } = parts;
  const reference = [...inputs, ...outputs].find((port) => isReferenceType(typeOf(port)));
  if (reference !== undefined)
    throw invalidArgument(`A function cannot take or give ${edgeOf(reference)}, a reference.`);
  const body = bodyOf(graph, parts);
  const names = new Names();
  const outputNames = outputs.map((port, index) => {
    const chosen = parts.outputNames?.[index];
    return chosen === undefined ? names.claimArgument(port) : names.claimExactly(chosen);
  });

  const edges = new Map<string, string>();
  const nodeNames = new Map<Node, string>();
  for (const port of inputs) {
    if (edges.has(edgeOf(port))) throw invalidArgument(`${edgeOf(port)} is among the inputs twice.`);
    edges.set(edgeOf(port), names.claimArgument(port));
    nodeNames.set(port.node, edges.get(edgeOf(port)) as string);
  }
  for (const node of body) {
    const name = names.claim(node.name);
    nodeNames.set(node, name);
    for (const [index, edge] of outputEdges(node, name).entries()) {
      if (!edges.has(edgeOf({ node, index }))) edges.set(edgeOf({ node, index }), edge);
    }
  }
  const outside = (name: string): never => {
    throw invalidArgument(`The function ${parts.name} needs ${name}, which is neither an input nor one of its nodes.`);
  };
  const edge = (port: Port): string => edges.get(edgeOf(port)) ?? outside(edgeOf(port));
  const nameOf = (node: Node): string => nodeNames.get(node) ?? outside(node.name);

  const controlNames = controlOutputs.map((node, index) => parts.controlOutputNames?.[index] ?? node.name);
  const definition = createProto('FunctionDef', {
    signature: {
      name: parts.name,
      description: parts.description,
      inputArg: inputs.map((port) => ({ name: edge(port), type: valueTypeOf(typeOf(port)) })),
      outputArg: outputs.map((port, index) => ({ name: outputNames[index], type: typeOf(port) })),
      isStateful: body.some(({ declaration }) => declaration.isStateful),
      controlOutput: controlNames,
    },
    nodeDef: body.map((node) => ({
      ...node.def,
      name: nameOf(node),
      input: [...node.inputs.map(edge), ...node.controlInputs.map((each) => `^${nameOf(each)}`)],
    })),
    ret: toEntries(outputs.map((port, index) => [outputNames[index], edge(port)])),
    controlRet: toEntries(controlOutputs.map((node, index) => [controlNames[index], nameOf(node)])),
  });
  if (!parts.appendsHash) return definition;
  const hash = createHash('sha256').update(encodeProto('FunctionDef', definition)).digest('hex').slice(0, HASH_LENGTH);
  return createProto('FunctionDef', {
    ...definition,
    signature: { ...definition.signature, name: `${parts.name}_${hash}` },
  });
}
