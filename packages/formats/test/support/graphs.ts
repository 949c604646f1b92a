// Small graphs and SavedModels, written in the text format.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadGraphDef } from 'haft';
import { onTestFinished } from 'vitest';
import { scratch } from './files.js';

export const FLOAT = 'type: DT_FLOAT';

function fields(name: string, op: string, inputs: string[], attrs: Record<string, string>) {
  const entries = Object.entries(attrs).map(([key, value]) => `attr { key: "${key}" value { ${value} } }`);
  return [`name: "${name}" op: "${op}"`, ...inputs.map((input) => `input: "${input}"`), ...entries].join(' ');
}

export function node(name: string, op: string, inputs: string[] = [], attrs: Record<string, string> = {}) {
  return `node { ${fields(name, op, inputs, attrs)} }\n`;
}

export function dims(...sizes: number[]) {
  return sizes.map((size) => `dim { size: ${size} }`).join(' ');
}

export function placeholder(name: string) {
  return node(name, 'Placeholder', [], { dtype: FLOAT });
}

export function constant(name: string, values: string, shape: number[] = [], dtype = 'DT_FLOAT') {
  return node(name, 'Const', [], { value: `tensor { dtype: ${dtype} tensor_shape { ${dims(...shape)} } ${values} }` });
}

export function text(name: string, value: string, shape: number[] = []) {
  return constant(name, `string_val: ${JSON.stringify(value)}`, shape, 'DT_STRING');
}

/** Each function takes `x`. */
export function library(...functions: [name: string, nodes: string, result: string][]) {
  const definitions = functions.map(
    ([name, nodes, result]) => `function {
      signature { name: "${name}" input_arg { name: "x" ${FLOAT} } output_arg { name: "y" ${FLOAT} } }
      ${nodes.replaceAll('node {', 'node_def {')} ret { key: "y" value: "${result}" } }\n`,
  );
  return `library { ${definitions.join('')} }`;
}

export async function graphOf(...parts: string[]) {
  const path = join(scratch(), 'graph.pbtxt');
  writeFileSync(path, parts.join(''));
  const graph = await loadGraphDef(path);
  onTestFinished(() => graph.dispose());
  return graph;
}

export function signature(name: string, inputs: Record<string, string>, outputs: Record<string, string>, more = '') {
  const ports = (field: string, tensors: Record<string, string>) =>
    Object.entries(tensors).map(
      ([key, tensor]) => `${field} { key: "${key}" value { name: "${tensor}" dtype: DT_FLOAT } }`,
    );
  const all = [...ports('inputs', inputs), ...ports('outputs', outputs), more];
  return `signature_def { key: "${name}" value { ${all.join(' ')} } }\n`;
}

export function initializer(name: string) {
  return `collection_def { key: "legacy_init_op" value { node_list { value: "${name}" } } }\n`;
}

/** The model is in a folder of its own, so that there is room beside it. */
export function writeModel(graph: string[], ...rest: string[]) {
  const folder = join(scratch(), 'model');
  mkdirSync(join(folder, 'assets'), { recursive: true });
  const meta = `meta_info_def { tags: "serve" } graph_def { ${graph.join('')} } ${rest.join('')}`;
  writeFileSync(join(folder, 'saved_model.pbtxt'), `meta_graphs { ${meta} }`);
  return folder;
}
