import type { Node, Program } from '../program.js';

/** Keeps only the checks, and what they and the outputs depend on. */
export function removeDead(program: Program): Program {
  const needed = new Set(program.outputs);
  const kept: Node[] = [];
  for (const node of program.nodes.toReversed()) {
    if (node.primitive !== 'check' && !needed.has(node)) continue;
    kept.push(node);
    for (const operand of node.operands) needed.add(operand);
  }
  return kept.length === program.nodes.length ? program : { ...program, nodes: kept.reverse() };
}
