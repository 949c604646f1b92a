// Takes a large batch through a program a few examples at a time, so that the values between kernels stay in cache.
//
// A training step is usually sliced whole, with its gradients summed over the slices. A network that only predicts is
// sliced as far as its activations outweigh its weights, which every slice has to fetch again.

import { byteLength } from '@haft/core/internal';
import { storageOf } from '../../nodes.js';
import { isElementwise } from '../../primitives.js';
import type { Node, Program } from '../../program.js';
import type { Pausable } from '../../resumable.js';
import { Slicing } from './roles.js';
import { unrollSlices } from './unroll.js';

/** Each slice is compiled on its own, so this bounds the time that takes. */
const MAX_SLICED_NODES = 2 ** 15;

/** Of the memory that a program needs. A value this small takes little cache if it stays whole. */
const SMALL_SHARE = 1 / 64;

/** A value that goes through memory is written and read. Joining the parts of one does both twice. */
const PASSES_SAVED = 2;
const PASSES_TO_JOIN = 4;
/** Starting and ending a kernel on several threads takes about as long as moving this many bytes. */
const KERNEL_BYTES = 2 ** 18;

/** The largest input that is neither a weight nor updated, and the others that have as many rows. */
function exampleInputs({ inputs, weights = [], donations }: Program): Node[] {
  const variables = new Set([...weights, ...donations.map(({ input }) => input)]);
  const data = inputs.filter(({ shape }, index) => shape.length > 0 && !variables.has(index));
  const [largest] = data.toSorted((a, b) => byteLength(b) - byteLength(a));
  return data.filter(({ shape }) => shape[0] === largest.shape[0]);
}

/** For each value in parts, the position of its last user. That is Infinity if it must be joined in any case. */
function lastUses({ nodes, outputs }: Program, slicing: Slicing): Map<Node, number> {
  const uses = new Map<Node, number>();
  for (const [position, node] of nodes.entries()) {
    for (const operand of node.operands.filter((each) => slicing.isInParts(each))) {
      uses.set(operand, Math.max(uses.get(operand) ?? 0, slicing.roles.has(node) ? position : Infinity));
    }
  }
  for (const output of outputs) uses.set(output, Infinity);
  return uses;
}

/** The bytes of memory traffic that computing a node in `count` slices saves, or costs. */
function savingOf(node: Node, slicing: Slicing, count: number): number {
  const role = slicing.roles.get(node);
  const isFused = isElementwise(node.primitive) || node.primitive === 'reshape' || node.primitive === 'view';
  if (role === undefined || isFused) return 0;
  const bytesOf = (values: readonly Node[]): number =>
    values.reduce((total, value) => total + byteLength(storageOf(value)), 0);
  // A kernel takes a copy of its part of a whole value.
  const copied = bytesOf(node.operands.filter((operand, i) => role.cuts[i] && !slicing.isInParts(storageOf(operand))));
  if (role.isSummed) return -copied - (count - 1) * (PASSES_SAVED * byteLength(node) + KERNEL_BYTES);
  // A lookup reads only the rows that it needs.
  const shared = node.primitive === 'gather' ? 0 : bytesOf(node.operands.filter((_, i) => !role.cuts[i]));
  return PASSES_SAVED * byteLength(node) - copied - (count - 1) * (shared + KERNEL_BYTES);
}

/** How many of the program's first nodes it saves most to slice, and how many bytes that saves. */
function bestLength(program: Program, slicing: Slicing, count: number): { length: number; saving: number } {
  const uses = lastUses(program, slicing);
  let best = { length: 0, saving: 0 };
  let saving = 0;
  for (const [position, node] of program.nodes.entries()) {
    saving += savingOf(node, slicing, count);
    if (slicing.isInParts(node) && uses.has(node)) saving -= PASSES_TO_JOIN * byteLength(node);
    for (const operand of new Set(node.operands)) {
      if (uses.get(operand) === position) saving += PASSES_TO_JOIN * byteLength(operand);
    }
    if (saving >= best.saving) best = { length: position + 1, saving };
  }
  return best;
}

/**
 * For a program whose values take `workingBytes` at once, one that needs about `cacheBytes` at a time, if that is likely
 * to be faster. Sums over the batch round differently.
 */
export function* sliceBatch(program: Program, workingBytes: number, cacheBytes: number): Pausable<Program | undefined> {
  const wanted = Math.round(workingBytes / cacheBytes);
  if (wanted < 2) return undefined;
  const examples = exampleInputs(program);
  const batch = examples[0]?.shape[0] ?? 0;
  if (batch < 2) return undefined;

  const slicing = new Slicing(program, examples, batch, SMALL_SHARE * workingBytes);
  const count = Math.min(wanted, batch, Math.floor(MAX_SLICED_NODES / slicing.roles.size));
  // Slices that are far too large for the cache save nothing.
  if (count < 2 || count < wanted / 2) return undefined;
  const { length, saving } = bestLength(program, slicing, count);
  return saving < workingBytes / 2 ? undefined : yield* unrollSlices(program, slicing, length, count);
}
