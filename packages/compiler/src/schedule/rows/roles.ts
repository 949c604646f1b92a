// The ways in which a task can be a stage of a row kernel.

import { dtypeSize, elementCount } from '@haft/core/internal';
import { storageOf } from '../../nodes.js';
import type { Node, NodeOf } from '../../program.js';
import type { Group, Task } from '../task.js';
import { staysInRow } from './walks.js';

/** A few rows of this many elements, or a matrix of as many, still fit a core's own caches. */
const MAX_WIDTH = 2 ** 18;
/** Fewer rows than this cannot keep the threads busy, so they are fused only if they are short. */
const MANY_ROWS = 16;
const MAX_WIDTH_OF_FEW_ROWS = 2 ** 14;
/** Threads sum columns apart and then add up their sums, which pays only if each had many rows. */
const MIN_SUMMED_ROWS = 64;
const MAX_SUMMED_COLUMNS_PER_ROW = 16;
/** With fewer rows in a matrix, laying out the other operand takes longer than the product. */
const MIN_MATRIX_ROWS = 4;
/** A product that is longer than this every way spends so little time on memory that its own kernel is faster. */
const MAX_SHORTEST_SIDE = 128;

/** `m`, `n` and `k` are products, named after the size of `[m, k] [k, n]` that runs along the kernel's rows. */
export type RoleKind = 'region' | 'rowReduce' | 'columnSum' | 'm' | 'n' | 'k';

export interface Role {
  readonly kind: RoleKind;
  /** Has a primitive or a group, not both. */
  readonly task: Task;
  /** The values of which each row of the stage reads only the same row. */
  readonly rowReads: ReadonlySet<Node>;
}

/** Whether a stage has finished each row of its results when its block has passed. */
export function writesRows({ kind }: Role): boolean {
  return kind === 'region' || kind === 'rowReduce' || kind === 'm';
}

function suitsWidth(width: number, rows: number): boolean {
  return Number.isInteger(width) && width <= (rows < MANY_ROWS ? MAX_WIDTH_OF_FEW_ROWS : MAX_WIDTH);
}

/** For a reduction that a row kernel can be built around, that kernel's number of rows. */
export function rowsOfReduction({ primitive: node }: Task): number | undefined {
  if (node?.primitive !== 'reduce' || node.dtype !== 'float32') return undefined;
  const [outer, length, inner] = node.operands[0].shape;
  if (outer > 1) return inner === 1 && length > 0 && suitsWidth(length, outer) ? outer : undefined;
  const isWorthIt = length >= MIN_SUMMED_ROWS && inner <= Math.min(MAX_WIDTH, MAX_SUMMED_COLUMNS_PER_ROW * length);
  return node.params.combine === 'add' && isWorthIt ? length : undefined;
}

function regionRoles(task: Task, group: Group, rows: number): Role[] {
  if (!suitsWidth(group.count / rows, rows)) return [];
  const rowReads = new Set<Node>();
  const otherReads: Node[] = [];
  for (const { value, dtype, walk } of group.loads) {
    const count = elementCount(value.shape);
    const isWhole = dtypeSize(dtype) === dtypeSize(value.dtype) && count % rows === 0;
    if (isWhole && (walk === undefined || staysInRow(walk, rows, count))) rowReads.add(value);
    else otherReads.push(value);
  }
  for (const value of otherReads) rowReads.delete(value);
  return [{ kind: 'region', task, rowReads }];
}

/** Only batches of small matrices qualify. A single large product has a better kernel of its own. */
function productRoles(task: Task, node: NodeOf<'matmul'>, rows: number): Role[] {
  const { transposeA, transposeB } = node.params;
  const [batch, m, n] = node.shape;
  const k = node.operands[0].shape[transposeA ? 1 : 2];
  const own = rows / batch;
  const shortest = Math.min(m, n, k);
  if (node.dtype !== 'float32' || batch < 2 || shortest < 2 || shortest > MAX_SHORTEST_SIDE) return [];
  if (own < MIN_MATRIX_ROWS || (m * n * k) / own > MAX_WIDTH) return [];
  const [a, b] = node.operands.map(storageOf);
  const role = (kind: RoleKind, readsRowsOfA: boolean, readsRowsOfB: boolean): Role => {
    const rowReads = new Set([a, b]);
    if (!readsRowsOfA) rowReads.delete(a);
    if (!readsRowsOfB) rowReads.delete(b);
    return { kind, task, rowReads };
  };
  return [
    ...(m === own ? [role('m', !transposeA, false)] : []),
    ...(k === own ? [role('k', transposeA, !transposeB)] : []),
    ...(n === own ? [role('n', false, transposeB)] : []),
  ];
}

/** For a task without an epilogue. The likeliest comes first. */
export function rolesOf(task: Task, rows: number): Role[] {
  const { primitive: node, group } = task;
  if (node === undefined) return group === undefined ? [] : regionRoles(task, group, rows);
  if (node.primitive === 'matmul') return productRoles(task, node, rows);
  if (rowsOfReduction(task) !== rows) return [];
  const [x] = node.operands;
  return [{ kind: x.shape[0] > 1 ? 'rowReduce' : 'columnSum', task, rowReads: new Set([storageOf(x)]) }];
}
