// Cuts a program into runs of neighbouring nodes that share a device.

import type { Device } from '../device.js';
import { lookUp } from '../lookup.js';
import { withOperands } from '../nodes.js';
import type { Node, Program } from '../program.js';
import { placementOf, touchesStrings } from './placement.js';

/** One run, as a program of its own. The lists name nodes of the whole program. */
export interface Part {
  readonly device: Device;
  readonly program: Program;
  /** The values that its inputs stand for. */
  readonly imports: readonly Node[];
  /** The values that its outputs stand for. */
  readonly exports: readonly Node[];
  /** The imports that nothing needs afterwards. */
  readonly lastUses: readonly Node[];
  /** How many of its primitives the chosen device declined. */
  readonly fallbacks: number;
}

interface Run {
  readonly device: Device;
  readonly nodes: Node[];
}

/** A constant that `device` takes can be had on either side, so it is repeated in each run and never copied. */
function isRepeatable(node: Node, device: Device): boolean {
  return node.primitive === 'constant' && placementOf(node, device) === device;
}

function runsOf(program: Program, device: Device): Run[] {
  const outputs = new Set(program.outputs);
  const runs: Run[] = [];
  for (const node of program.nodes) {
    if (isRepeatable(node, device) && !outputs.has(node)) continue;
    const placement = placementOf(node, device);
    const last = runs.at(-1);
    if (last?.device === placement) last.nodes.push(node);
    else runs.push({ device: placement, nodes: [node] });
  }
  return runs;
}

function partOf(run: Run, device: Device, neededLater: ReadonlySet<Node>): Part {
  const imports: Node[] = [];
  const inputs: Node[] = [];
  const nodes: Node[] = [];
  const local = new Map<Node, Node>();

  function localOperand(operand: Node): Node {
    let found = local.get(operand);
    if (found !== undefined) return found;
    if (isRepeatable(operand, device)) {
      found = operand;
      nodes.push(found);
    } else {
      const { dtype, shape } = operand;
      found = { primitive: 'input', params: { index: inputs.length }, operands: [], dtype, shape };
      inputs.push(found);
      imports.push(operand);
    }
    local.set(operand, found);
    return found;
  }

  for (const node of run.nodes) {
    const copy = withOperands(node, node.operands.map(localOperand));
    nodes.push(copy);
    local.set(node, copy);
  }
  const exports = run.nodes.filter((node) => neededLater.has(node));
  const declined = run.device === device ? [] : run.nodes.filter((node) => !touchesStrings(node));
  return {
    device: run.device,
    // Nothing is donated: a later run might fail after an earlier one had overwritten an input.
    program: { inputs, nodes, outputs: exports.map((node) => lookUp(local, node)), donations: [] },
    imports,
    exports,
    lastUses: imports.filter((node) => !neededLater.has(node)),
    fallbacks: declined.length,
  };
}

export function partition(program: Program, device: Device): Part[] {
  const neededLater = new Set(program.outputs);
  const parts: Part[] = [];
  for (const run of runsOf(program, device).reverse()) {
    const part = partOf(run, device, neededLater);
    for (const node of part.imports) neededLater.add(node);
    parts.push(part);
  }
  return parts.reverse();
}
