import type { TensorSpec } from '@haft/core';
import { parseEdge } from './body.js';
import type { DecodedGraph } from './decoded-graph.js';
import { readGraph } from './read.js';
import { isVariable, variableType } from './resources.js';
import { withFileName } from './session.js';
import { Survey } from './survey.js';

export interface OpSummary {
  /** How many nodes have each op, sorted by op. */
  readonly ops: ReadonlyMap<string, number>;
  readonly unsupportedOps: readonly string[];
}

/** It covers the whole graph, of which a run may need only a part. */
export interface GraphSummary extends OpSummary {
  /** The placeholders, by their tensors' names. */
  readonly inputs: ReadonlyMap<string, TensorSpec>;
  /** The first tensor of each node that no other node uses. These are the likely outputs. */
  readonly outputs: readonly string[];
  readonly variables: ReadonlyMap<string, TensorSpec>;
}

const NEVER_OUTPUTS = /^(NoOp|Const|Placeholder.*|Assert|Assign.*|Save.*|Switch|Exit)$/;

export function summarizeOps({ ops, unsupported }: Survey): OpSummary {
  return {
    ops: new Map([...ops.keys()].sort().map((op) => [op, ops.get(op) as number])),
    unsupportedOps: [...unsupported].sort(),
  };
}

function summarize(graph: DecodedGraph): GraphSummary {
  const { nodes } = graph.body;
  const used = new Set(nodes.flatMap(({ input }) => input.map((name) => parseEdge(name).node)));
  const inputs = nodes.flatMap((node) => {
    const type = graph.placeholderType(node);
    return type ? [[`${node.name}:0`, type] as const] : [];
  });
  return {
    inputs: new Map(inputs),
    outputs: nodes.filter(({ name, op }) => !used.has(name) && !NEVER_OUTPUTS.test(op)).map(({ name }) => `${name}:0`),
    variables: new Map(nodes.filter(isVariable).map((node) => [node.name, variableType(node)])),
    ...summarizeOps(new Survey(graph).add(nodes)),
  };
}

/** Describes a GraphDef without running anything. */
export async function inspectGraphDef(path: string): Promise<GraphSummary> {
  const graph = await readGraph(path);
  return withFileName(path, () => summarize(graph));
}
