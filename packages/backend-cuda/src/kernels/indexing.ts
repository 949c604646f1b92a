import type { NodeOf } from '@haft/compiler';
import type { DType } from '@haft/core';
import { dtypeSize, elementCount } from '@haft/core/internal';
import type { PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';
import type { Emitter } from './emitter.js';
import { expression, wordOf } from './scalar.js';
import { sortRows } from './sort.js';

/** From this many updates for each row on average, one thread for each element would leave the GPU idle. */
const CROWDED = 1024;
/** The dtype in which `atomicAdd` takes each of those that it can. */
const ATOMIC_TYPES: Partial<Record<DType, DType>> = {
  float32: 'float32',
  float64: 'float64',
  int32: 'uint32',
  uint32: 'uint32',
  int64: 'uint64',
  uint64: 'uint64',
};

/** The widest word that rows of `count` elements can move in, and how many of those a row has. */
function wordsOfRow(dtype: DType, count: number): [DType, number] {
  const bytes = count * dtypeSize(dtype);
  const size = bytes % 16 === 0 ? 16 : dtypeSize(dtype);
  return [wordOf(size), bytes / size];
}

export const gather: Emitter<'gather'> = (plan, node, [x, picks], result) => {
  const [batch, outer, m] = node.shape;
  const [dtype, inner] = wordsOfRow(node.dtype, node.shape[3]);
  const count = batch * outer * m * inner;
  plan.launch({
    family: 'gather',
    types: { Word: dtype },
    reads: { x: { ...x, dtype }, picks },
    writes: { y: { ...result, dtype } },
    sizes: { count, outer, n: node.operands[0].shape[2], m, inner },
    threads: count,
    body: `
      if (thread >= count) return;
      Index slab = thread;
      const Index i = take(slab, inner);
      const Index j = take(slab, m);
      const auto pick = picks[slab / outer * m + j];
      Word word = {};
      if (pick >= 0 && pick < n) word = x[(slab * n + (Index)pick) * inner + i];
      y[thread] = word;`,
  });
};

/** Floats are added in no fixed order. */
function scatterAtomically(plan: PlanBuilder, node: NodeOf<'scatter'>, [picks, updates]: Span[], result: Span): void {
  const [, n, inner] = node.shape;
  const { shape } = node.operands[2];
  plan.launch({
    family: 'scatter_atomic',
    reads: { picks, updates: { ...updates, dtype: result.dtype } },
    writes: { y: result },
    sizes: { count: elementCount(shape), n, m: shape[1], inner },
    threads: elementCount(shape),
    body: `
      if (thread >= count) return;
      Index row = thread;
      const Index i = take(row, inner);
      const auto pick = picks[row];
      if (pick >= 0 && pick < n) atomicAdd(y + (row / m * n + (Index)pick) * inner + i, updates[thread]);`,
  });
}

/** A stable sort brings equal indices together. The thread at the start of each run then applies all of it, in order. */
function scatterInOrder(plan: PlanBuilder, node: NodeOf<'scatter'>, [indices, updates]: Span[], result: Span): void {
  const { combine } = node.params;
  const [batch, m] = node.operands[1].shape;
  const [dtype, inner] = combine === 'replace' ? wordsOfRow(node.dtype, node.shape[2]) : [node.dtype, node.shape[2]];
  const order = plan.scratch(m < 2 ** 31 ? 'int32' : 'int64', batch * m);
  const picks = sortRows(plan, [batch, m], false, indices, order);
  plan.launch({
    family: 'scatter',
    types: { T: dtype },
    reads: { picks, order, updates: { ...updates, dtype } },
    writes: { y: { ...result, dtype } },
    sizes: { count: batch * m * inner, n: node.shape[1], m, inner },
    threads: batch * m * inner,
    body: `
      if (thread >= count) return;
      Index batch = thread;
      const Index i = take(batch, inner);
      const Index start = take(batch, m);
      const Index row = batch * m;
      const auto pick = picks[row + start];
      if (pick < 0 || pick >= n || (start > 0 && picks[row + start - 1] == pick)) return;
      const Index to = (batch * n + (Index)pick) * inner + i;
      T total = y[to];
      for (Index j = start; j < m && picks[row + j] == pick; j++) {
        const T update = updates[(row + order[row + j]) * inner + i];
        total = ${combine === 'replace' ? 'update' : expression(combine, dtype, ['total', 'update'])};
      }
      y[to] = total;`,
  });
}

export const scatter: Emitter<'scatter'> = (plan, node, [base, ...operands], result) => {
  plan.add({ kind: 'copy', pointers: [base, result] });
  const m = node.operands[1].shape[1];
  if (m === 0) return;
  const dtype = node.params.combine === 'add' && m >= CROWDED * node.shape[1] ? ATOMIC_TYPES[node.dtype] : undefined;
  if (dtype === undefined) scatterInOrder(plan, node, operands, result);
  else scatterAtomically(plan, node, operands, { ...result, dtype });
};
