// Computes a large value again where it is needed much later, if that is cheaper than fetching it from memory.
//
// A gradient needs many values of its forward pass that are a step or two from one another: a layer norm's input, the
// same less its mean, and that scaled. Keeping only the first saves writing and reading the others.

import { elementCount } from '@haft/core/internal';
import { storageOf, withOperands } from '../nodes.js';
import { isElementwise, type Primitive } from '../primitives.js';
import type { Node, Program } from '../program.js';

const CHEAP: ReadonlySet<Primitive> = new Set(['add', 'sub', 'mul', 'neg', 'max', 'min']);
const MAX_STEPS = 3;
/** Smaller values tend to stay in cache. */
const MIN_ELEMENTS = 2 ** 16;
/** A value that was last used this many nodes ago would be in no kernel's registers or buffers any more. */
const FAR = 100;

function isLargeStep(node: Node): boolean {
  return isElementwise(node.primitive) && elementCount(node.shape) >= MIN_ELEMENTS;
}

/** The only operand that is not a broadcast of something small. */
function soleLargeOperand(node: Node): Node | undefined {
  const isSmall = (value: Node): boolean =>
    value.primitive === 'view' && elementCount(value.operands[0].shape) < MIN_ELEMENTS;
  const [first, ...others] = node.operands.map(storageOf).filter((value) => !isSmall(value));
  return others.every((value) => value === first) ? first : undefined;
}

/** The values that are a few cheap steps from one other, and that no kernel needs to have in memory. */
function findDerived(program: Program): Set<Node> {
  const stored = new Set(program.outputs.map(storageOf));
  for (const { primitive, operands } of program.nodes) {
    if (primitive === 'reshape' || primitive === 'reduce' || isElementwise(primitive)) continue;
    for (const operand of operands) stored.add(storageOf(operand));
  }
  const steps = new Map<Node, number>();
  for (const node of program.nodes) {
    if (!CHEAP.has(node.primitive) || !isLargeStep(node) || stored.has(node)) continue;
    const source = soleLargeOperand(node);
    // What follows a product is its epilogue, and is stored in its place.
    if (source === undefined || !(isElementwise(source.primitive) || source.primitive === 'input')) continue;
    const count = (steps.get(source) ?? 0) + 1;
    if (count <= MAX_STEPS) steps.set(node, count);
  }
  return new Set(steps.keys());
}

/** For a device that fuses, after the passes that share common subexpressions. No result changes. */
export function recomputeCheapValues(program: Program): Program {
  if (program.nodes.length <= FAR) return program;
  const derived = findDerived(program);
  if (derived.size === 0) return program;
  const nodes: Node[] = [];
  const latest = new Map<Node, Node>();
  const lastUses = new Map<Node, number>();
  const current = (node: Node): Node => latest.get(node) ?? node;

  function add(node: Node, version: Node): void {
    if (version !== node) latest.set(node, version);
    nodes.push(version);
  }

  /** `node`, or a new copy of it if it is derived and has long been unused. */
  function refreshed(node: Node, position: number): Node {
    if (node.primitive === 'reshape' && derived.has(storageOf(node))) {
      const operand = refreshed(node.operands[0], position);
      if (operand !== current(node).operands[0]) add(node, { ...node, operands: [operand] });
    } else if (derived.has(node)) {
      const isStale = position - (lastUses.get(node) ?? position) > FAR;
      lastUses.set(node, position);
      if (isStale) add(node, { ...node, operands: node.operands.map((operand) => refreshed(operand, position)) });
    }
    return current(node);
  }

  program.nodes.forEach((node, position) => {
    const fuses = node.primitive === 'reduce' || isElementwise(node.primitive);
    const operands = node.operands.map((operand) => (fuses ? refreshed(operand, position) : current(operand)));
    add(node, withOperands(node, operands));
    if (derived.has(node)) lastUses.set(node, position);
  });
  return { ...program, nodes, outputs: program.outputs.map(current) };
}
