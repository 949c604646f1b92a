// The stages of a run before memory is planned: they name values, where the finished kernel has slots.

import { elementCount } from '@haft/core/internal';
import { denseLayout, type Walk } from '../../layout.js';
import { storageOf, walkOf } from '../../nodes.js';
import type { Node, NodeOf } from '../../program.js';
import { regionOf } from '../region.js';
import { readsOf, writesOf } from '../task.js';
import type { Role } from './roles.js';
import type { Matrices, Stage, StageSlot } from './types.js';
import { asMatrices, inverted, transposed } from './walks.js';

/** A value, seen as matrices. */
interface Placed {
  readonly value: Node;
  readonly walk: Walk;
}

export interface Draft extends Role {
  readonly reads: ReadonlySet<Node>;
  readonly writes: readonly Node[];
  /** Of a product: its operands, with any transposition done, and its result. */
  readonly matrices?: readonly [Placed, Placed, Placed];
}

function dense(value: Node, { shape }: Node): Placed {
  return { value, walk: { shape, ...denseLayout(shape) } };
}

function flipped({ value, walk }: Placed): Placed {
  return { value, walk: transposed(walk) };
}

/** A view, such as the one that splits attention into heads, is read where its source lies. */
function placeOperand(operand: Node, isTransposed: boolean): Placed {
  const value = storageOf(operand);
  const isView = value.primitive === 'view' && value.dtype === operand.dtype;
  const walk = isView ? asMatrices(walkOf(value), operand.shape) : undefined;
  const placed = walk === undefined ? dense(value, operand) : { value: storageOf(value.operands[0]), walk };
  return isTransposed ? flipped(placed) : placed;
}

export function draftOf(role: Role): Draft {
  const { task } = role;
  const node = task.primitive;
  if (node?.primitive !== 'matmul') return { ...role, reads: readsOf(task), writes: writesOf(task) };
  const a = placeOperand(node.operands[0], node.params.transposeA);
  const b = placeOperand(node.operands[1], node.params.transposeB);
  const rowReads = new Set(role.rowReads);
  for (const [index, { value }] of [a, b].entries()) {
    if (value !== storageOf(node.operands[index])) rowReads.delete(value);
  }
  return { ...role, rowReads, reads: new Set([a.value, b.value]), writes: [node], matrices: [a, b, dense(node, node)] };
}

/** Has a product write `view`, which permutes its result, instead of that result. */
export function writingThrough(draft: Draft, view: NodeOf<'view'>): Draft | undefined {
  const [product] = draft.writes;
  if (draft.matrices === undefined || view.dtype !== product.dtype) return undefined;
  const scattered = inverted(walkOf(view), elementCount(product.shape));
  const walk = scattered && asMatrices(scattered, product.shape);
  return walk && { ...draft, writes: [view], matrices: [draft.matrices[0], draft.matrices[1], { value: view, walk }] };
}

function productStage(
  kind: Role['kind'],
  [a, b, result]: readonly Placed[],
  slotOf: (value: Node) => StageSlot,
): Stage {
  const locate = ({ value, walk }: Placed): Matrices => ({ slot: slotOf(value), ...walk });
  const [m, n] = result.walk.shape.slice(-2);
  // Transposing the whole product swaps its operands. A sum is fastest with the narrower one on the right.
  const isSwapped = kind === 'n' || (kind === 'k' && n > m);
  const [left, right, product] = isSwapped ? [b, a, result].map(flipped) : [a, b, result];
  const rest = { b: locate(right), result: locate(product) };
  return kind === 'k'
    ? { kind: 'summedProduct', a: locate(flipped(left)), ...rest }
    : { kind: 'rowProduct', a: locate(left), ...rest };
}

export function stageOf({ kind, task, matrices }: Draft, slotOf: (value: Node) => StageSlot): Stage {
  if (matrices !== undefined) return productStage(kind, matrices, slotOf);
  if (task.group !== undefined) return { kind: 'region', region: regionOf(task.group, slotOf) };
  const node = task.primitive as NodeOf<'reduce'>;
  const [x] = node.operands;
  const rest = { combine: node.params.combine, x: slotOf(storageOf(x)), result: slotOf(node) };
  return kind === 'rowReduce'
    ? { kind, columns: x.shape[1], ...rest }
    : { kind: 'columnSum', columns: x.shape[2], ...rest };
}
