import type { HostTensor } from '@haft/core';
import { decodeNumbers, formatType } from '@haft/core/internal';
import { lookUp } from './lookup.js';
import type { Node, Program } from './program.js';

const MAX_SHOWN_VALUES = 8;

function formatValues(tensor: HostTensor): string {
  const { data } = tensor;
  if (data.length > MAX_SHOWN_VALUES) return '…';
  if (Array.isArray(data)) return data.map((text) => JSON.stringify(new TextDecoder().decode(text))).join(', ');
  const values = Array.from<number | bigint>(decodeNumbers(tensor));
  return values.map((value) => (Object.is(value, -0) ? '-0' : value)).join(', ');
}

function formatParams(node: Node): string[] {
  if (node.primitive === 'constant') return [formatValues(node.params.tensor)];
  return Object.entries(node.params).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
}

/** A listing with a line for each node, such as `%2: float32[4] = add(%0, %1)`. */
export function formatProgram(program: Program): string {
  const names = new Map<Node, string>();
  const nameOf = (node: Node): string => lookUp(names, node);
  const lines = [...program.inputs, ...program.nodes].map((node, index) => {
    names.set(node, `%${index}`);
    const parts = [...node.operands.map(nameOf), ...formatParams(node)];
    return `%${index}: ${formatType(node)} = ${node.primitive}(${parts.join(', ')})`;
  });
  for (const { input, output } of program.donations) {
    lines.push(`update ${nameOf(program.inputs[input])} to ${nameOf(program.outputs[output])}`);
  }
  lines.push(`return ${program.outputs.map(nameOf).join(', ')}`);
  return lines.join('\n');
}
