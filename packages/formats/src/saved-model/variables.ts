// What a SavedModel's variables are called, and which of them are for training.

import type { TensorSpec } from '@haft/core';
import { isFloat } from '@haft/core/internal';
import { type NodeDef, parseEdge } from '../graph/body.js';
import { isAnonymous, isVariable, variableType } from '../graph/resources.js';
import type { Survey } from '../graph/survey.js';
import { decodeProto, type Proto, toMap } from '../proto/index.js';
import { collection, type MetaGraph, surveyOf } from './meta-graph.js';
import { sortedByName } from './signatures.js';

export interface VariableInfo extends TensorSpec {
  readonly trainable: boolean;
  /** Its `resourceKey`. */
  readonly key: string;
}

interface Saved {
  /** What it might be called, best first. */
  readonly names: readonly string[];
  readonly trainable: boolean;
}

/** What TensorFlow calls a variable that was given no name. */
const UNNAMED = /(^|\/)[Vv]ariable(_\d+)?$|^$/;
const LONGEST_PATH = 1024;

/** The shortest chain of Python attributes that leads to each object. */
function objectPaths(objects: readonly Proto<'SavedObject'>[]): Map<number, string> {
  const paths = new Map([[0, '']]);
  for (const [id, path] of paths) {
    for (const { nodeId, localName } of path.length < LONGEST_PATH ? (objects[id]?.children ?? []) : []) {
      if (!paths.has(nodeId)) paths.set(nodeId, path === '' ? localName : `${path}/${localName}`);
    }
  }
  return paths;
}

/** By node name. A call's last inputs are the objects that its function is bound to. */
function fromObjectGraph(
  { graph }: MetaGraph,
  { nodes, concreteFunctions }: Proto<'SavedObjectGraph'>,
): Map<string, Saved> {
  const functions = toMap(concreteFunctions);
  const paths = objectPaths(nodes);
  const saved = new Map<string, Saved>();
  for (const call of graph.body.nodes) {
    const bound = functions.get(graph.calleeOf(call)?.name ?? '')?.boundInputs ?? [];
    const inputs = call.input.filter((input) => !input.startsWith('^'));
    for (const [index, id] of bound.entries()) {
      const [object, input] = [nodes[id]?.kind, inputs[inputs.length - bound.length + index]];
      if (object?.case !== 'variable' || input === undefined) continue;
      const { name, trainable } = object.value;
      saved.set(parseEdge(input).node, { names: [UNNAMED.test(name) ? '' : name, paths.get(id) ?? ''], trainable });
    }
  }
  return saved;
}

function fromCollections({ proto }: MetaGraph): Map<string, Saved> {
  const listed = collection(proto, 'trainable_variables');
  const packed = listed?.case === 'bytesList' ? listed.value.value : [];
  const names = packed.map((bytes) => decodeProto('VariableDef', bytes, 'a variable').variableName);
  return new Map(names.map((name) => [parseEdge(name).node, { names: [], trainable: true }]));
}

/** The variables that the signatures use, by name. Others, such as an optimizer's, could have no effect. */
export function variablesOf(
  meta: MetaGraph,
  survey: Pick<Survey, 'resources'> = surveyOf(meta, false),
): Map<string, VariableInfo> {
  const { objectGraphDef } = meta.proto;
  const saved = objectGraphDef ? fromObjectGraph(meta, objectGraphDef) : fromCollections(meta);
  const nodes = [...survey.resources].filter(([, node]) => isVariable(node) && !isAnonymous(node));
  const candidates = (node: NodeDef): string[] => [...new Set(saved.get(node.name)?.names)];
  const claims = new Map<string, number>();
  for (const name of nodes.flatMap(([, node]) => candidates(node))) claims.set(name, (claims.get(name) ?? 0) + 1);

  const variables = new Map<string, VariableInfo>();
  for (const [key, node] of nodes) {
    const preferred = candidates(node).find((name) => name !== '' && claims.get(name) === 1) ?? node.name;
    const type = variableType(node);
    const trainable = isFloat(type.dtype) && (saved.get(node.name)?.trainable ?? false);
    variables.set(variables.has(preferred) ? `${preferred}:${variables.size}` : preferred, { ...type, trainable, key });
  }
  return sortedByName(variables);
}
