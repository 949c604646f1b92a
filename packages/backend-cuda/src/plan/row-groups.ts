// Finds neighbouring stages that all work row by row, as those of a softmax or a layer norm do.

import { coalesce, isDense, type Reduction } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import { type Access, dense, type Loop, mergeAxes, remap } from '../kernels/loop.js';
import { readsOf, type Stage, writesOf } from './stages.js';
import type { Span, Value } from './types.js';

/** A shorter row would leave most of a warp idle, and a longer one would not fit in a block's registers. */
const MIN_COLUMNS = 8;
const MAX_COLUMNS = 16_384;
/** These keep a kernel within its registers, and its parameters within 4 kB. */
const MAX_STAGES = 10;
const MAX_ACCESSES = 32;
const MAX_ROW_RANK = 4;

/** A loop over `[…rows, columns]` if it is `wide`, or else over `[…rows, 1]`. */
export interface RowLoop extends Loop {
  readonly isWide: boolean;
  /** Folds the only load along each row, into the only store. */
  readonly combine?: Reduction;
}

export interface RowGroup {
  readonly kind: 'rows';
  readonly rows: number;
  readonly columns: number;
  readonly loops: readonly RowLoop[];
  /** The values that it writes and that are needed outside it. The others stay in registers. */
  readonly escaping: ReadonlySet<Value>;
}

/** `[rows, columns]`, if the stage reduces rows of a length that can be fused. */
function reducedRows(stage: Stage): Shape | undefined {
  if (stage.kind !== 'primitive' || stage.node.primitive !== 'reduce') return undefined;
  const [rows, columns, inner] = stage.node.operands[0].shape;
  return inner === 1 && columns >= MIN_COLUMNS && columns <= MAX_COLUMNS ? [rows, columns] : undefined;
}

function asRowLoop(stage: Stage, [rows, columns]: Shape): RowLoop | undefined {
  if (stage.kind === 'primitive') {
    const shape = reducedRows(stage);
    if (stage.node.primitive !== 'reduce' || shape?.[0] !== rows || shape[1] !== columns) return undefined;
    const stores = [{ ...stage.result, offset: 0, strides: [1, 0], register: 0 }];
    return { shape, loads: [dense(stage.operands[0], shape)], steps: [], stores, isWide: true, ...stage.node.params };
  }
  const loop = mergeAxes(stage);
  const count = elementCount(loop.shape);
  const isWide = count === rows * columns;
  const length = isWide ? columns : 1;
  const last = loop.shape[loop.shape.length - 1];
  if ((!isWide && count !== rows) || last % length !== 0 || loop.shape.length > MAX_ROW_RANK) return undefined;
  const shape = [...loop.shape.slice(0, -1), last / length, length];
  const split = remap(loop, shape, ({ strides }) => {
    const step = strides[strides.length - 1];
    return { strides: [...strides.slice(0, -1), step * length, isWide ? step : 0] };
  });
  return { ...split, isWide };
}

/** Whether a load of `written`, which the group has made, reads only what the same thread holds. */
function isLocal(load: Access, { shape }: RowLoop, written: Span, isWrittenWide: boolean): boolean {
  if (load.dtype !== written.dtype) return false;
  if (isWrittenWide) return shape[shape.length - 1] > 1 && isDense(shape, load);
  return load.strides[shape.length - 1] === 0 && isDense(shape.slice(0, -1), load);
}

/** A load that goes against the grain of memory is better off in a tiled transpose. */
function followsRows(load: Access, { shape }: RowLoop): boolean {
  return Math.abs(load.strides[shape.length - 1]) <= 1 || coalesce(shape, load).shape.length === 1;
}

function asRowLoops(stages: readonly Stage[], shape: Shape, donated: ReadonlySet<Value>): RowLoop[] | undefined {
  const accesses = stages.flatMap((stage) => [...readsOf(stage), ...writesOf(stage)]);
  if (stages.length > MAX_STAGES || accesses.length > MAX_ACCESSES) return undefined;
  const made = new Map<Value, [Span, boolean]>();
  const loops: RowLoop[] = [];
  for (const stage of stages) {
    const loop = asRowLoop(stage, shape);
    // Other rows may still have to read what a donated value would overwrite.
    if (loop === undefined || loop.stores.some(({ value }) => donated.has(value))) return undefined;
    for (const load of loop.loads) {
      const source = made.get(load.value);
      if (!(source ? isLocal(load, loop, ...source) : followsRows(load, loop))) return undefined;
    }
    for (const store of loop.stores) made.set(store.value, [store, loop.isWide && loop.combine === undefined]);
    loops.push(loop);
  }
  return loops;
}

/** Replaces each run of stages around a row reduction by one group. */
export function groupRows(stages: readonly Stage[], donated: ReadonlySet<Value>): (Stage | RowGroup)[] {
  const lastRead = new Map<Value, number>();
  for (const [index, stage] of stages.entries()) {
    for (const { value } of readsOf(stage)) lastRead.set(value, index);
  }
  const grouped: (Stage | RowGroup)[] = [];
  let placed = 0;
  for (const [index, stage] of stages.entries()) {
    const shape = index >= placed && reducedRows(stage);
    if (!shape) continue;
    let [begin, end] = [index, index + 1];
    while (end < stages.length && asRowLoops(stages.slice(begin, end + 1), shape, donated)) end++;
    while (begin > placed && asRowLoops(stages.slice(begin - 1, end), shape, donated)) begin--;
    if (end - begin === 1) continue;
    const loops = asRowLoops(stages.slice(begin, end), shape, donated) as RowLoop[];
    const written = loops.flatMap(({ stores }) => stores.map(({ value }) => value));
    const escaping = new Set(written.filter((value) => value.home || (lastRead.get(value) ?? 0) >= end));
    for (const earlier of stages.slice(placed, begin)) grouped.push(earlier);
    grouped.push({ kind: 'rows', rows: shape[0], columns: shape[1], loops, escaping });
    placed = end;
  }
  return grouped.concat(stages.slice(placed));
}
