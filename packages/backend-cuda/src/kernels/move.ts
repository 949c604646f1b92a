// Primitives that move elements without looking at them.

import { isDense } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { dtypeSize, elementCount } from '@haft/core/internal';
import type { PlanBuilder } from '../plan/builder.js';
import type { Span } from '../plan/types.js';
import { elementwise } from './elementwise.js';
import type { Emitter } from './emitter.js';
import { type Access, dense, mergeAxes } from './loop.js';
import { wordOf } from './scalar.js';
import { transposedAxis, transposeInTiles } from './transpose.js';

export function copy(plan: PlanBuilder, shape: Shape, from: Access, to: Access): void {
  if (elementCount(shape) === 0) return;
  const dtype = wordOf(dtypeSize(from.dtype));
  const loop = mergeAxes({ shape, loads: [{ ...from, dtype }], steps: [], stores: [{ ...to, dtype, register: 0 }] });
  const [[load], [store]] = [loop.loads, loop.stores];
  const isTranspose = transposedAxis(loop.shape, load) !== undefined && isDense(loop.shape, store);
  if (isTranspose) transposeInTiles(plan, loop.shape, load, store);
  else elementwise(plan, loop);
}

export function fillWithZeros(plan: PlanBuilder, { value }: Span): void {
  const size = [16, 4, 1].find((bytes) => value.byteLength % bytes === 0) as number;
  const count = value.byteLength / size;
  plan.launch({
    family: 'zeros',
    writes: { y: { value, dtype: wordOf(size) } },
    sizes: { count },
    threads: count,
    body: 'if (thread < count) y[thread] = {};',
  });
}

export const view: Emitter<'view'> = (plan, { shape, params }, [x], result) => {
  copy(plan, shape, { ...x, ...params }, dense(result, shape));
};

export const pad: Emitter<'pad'> = (plan, node, [x, fill], result) => {
  const all = [elementCount(node.shape)];
  const { shape } = node.operands[0];
  copy(plan, all, { ...fill, offset: 0, strides: [0] }, dense(result, all));
  copy(plan, shape, dense(x, shape), { ...result, ...node.params });
};

export const concat: Emitter<'concat'> = (plan, node, parts, result) => {
  let offset = 0;
  for (const [index, { shape }] of node.operands.entries()) {
    copy(plan, shape, dense(parts[index], shape), { ...result, offset, strides: [node.shape[1], 1] });
    offset += shape[1];
  }
};
