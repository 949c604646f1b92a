// Primitives that move elements without looking at them, and so take any dtype.

import type { DType, HostTensor, Shape } from '@haft/core';
import { dtypeSize, elementCount, viewAs } from '@haft/core/internal';
import { coalesce } from '../layout.js';
import type { Layout } from '../primitives.js';
import type { NodeOf } from '../program.js';
import { binaryFunction } from './arithmetic.js';
import { elementsOf } from './kernel.js';

/** Copies `count` neighbouring elements, from index `from` of one tensor to index `to` of another. */
type Copier = (to: number, from: number, count: number) => void;

/** Elements travel as integers, because reading a NaN as a number may change its bits. */
function wordType(dtype: DType): DType {
  const size = dtypeSize(dtype);
  if (size >= 4) return 'int32';
  return size === 2 ? 'int16' : 'int8';
}

function wordsOf({ dtype, data }: HostTensor): { [index: number]: unknown } {
  return Array.isArray(data) ? data : viewAs(data, wordType(dtype));
}

function copier(target: HostTensor, source: HostTensor): Copier {
  const width = Math.max(1, dtypeSize(target.dtype) / 4);
  const out = wordsOf(target);
  const words = wordsOf(source);
  return (to, from, count) => {
    for (let i = 0; i < count * width; i++) out[to * width + i] = words[from * width + i];
  };
}

/** Visits every element of `shape` in order, with its flat index and the index that `layout` maps it to. */
function forEachMapped(shape: Shape, layout: Layout, visit: (index: number, mapped: number) => void): void {
  const count = elementCount(shape);
  const { shape: sizes, strides } = coalesce(shape, layout);
  const position = sizes.map(() => 0);
  let mapped = layout.offset;
  for (let index = 0; index < count; index++) {
    visit(index, mapped);
    for (let axis = sizes.length - 1; axis >= 0; axis--) {
      mapped += strides[axis];
      if (++position[axis] < sizes[axis]) break;
      mapped -= strides[axis] * sizes[axis];
      position[axis] = 0;
    }
  }
}

export function select(node: NodeOf<'select'>, [condition, a, b]: readonly HostTensor[], result: HostTensor): void {
  const holds = elementsOf(condition);
  const copyA = copier(result, a);
  const copyB = copier(result, b);
  const count = elementCount(node.shape);
  for (let i = 0; i < count; i++) (holds[i] ? copyA : copyB)(i, i, 1);
}

export function view(node: NodeOf<'view'>, [x]: readonly HostTensor[], result: HostTensor): void {
  const copy = copier(result, x);
  forEachMapped(node.shape, node.params, (index, mapped) => copy(index, mapped, 1));
}

export function pad(node: NodeOf<'pad'>, [x, fill]: readonly HostTensor[], result: HostTensor): void {
  const copyFill = copier(result, fill);
  const count = elementCount(node.shape);
  for (let i = 0; i < count; i++) copyFill(i, 0, 1);
  const copy = copier(result, x);
  forEachMapped(x.shape, node.params, (index, mapped) => copy(mapped, index, 1));
}

export function concat(node: NodeOf<'concat'>, parts: readonly HostTensor[], result: HostTensor): void {
  const [rows, columns] = node.shape;
  let start = 0;
  for (const part of parts) {
    const copy = copier(result, part);
    const width = part.shape[1];
    for (let row = 0; row < rows; row++) copy(row * columns + start, row * width, width);
    start += width;
  }
}

export function gather(node: NodeOf<'gather'>, [x, indices]: readonly HostTensor[], result: HostTensor): void {
  const [batch, outer, m, inner] = node.shape;
  const n = x.shape[2];
  const picks = elementsOf(indices);
  const copy = copier(result, x);
  for (let slab = 0; slab < batch * outer; slab++) {
    const firstPick = Math.floor(slab / outer) * m;
    for (let j = 0; j < m; j++) {
      const pick = Number(picks[firstPick + j]);
      if (pick >= 0 && pick < n) copy((slab * m + j) * inner, (slab * n + pick) * inner, inner);
    }
  }
}

/** Like a `Copier`, but combines with what is there. */
function combiner(node: NodeOf<'scatter'>, target: HostTensor, source: HostTensor): Copier {
  if (node.params.combine === 'replace') return copier(target, source);
  const combine = binaryFunction(node.params.combine, node.dtype);
  const out = elementsOf(target);
  const updates = elementsOf(source);
  return (to, from, count) => {
    for (let i = 0; i < count; i++) out[to + i] = combine(out[to + i], updates[from + i]);
  };
}

export function scatter(node: NodeOf<'scatter'>, operands: readonly HostTensor[], result: HostTensor): void {
  const [base, indices, updates] = operands;
  const [batch, n, inner] = node.shape;
  const m = indices.shape[1];
  const picks = elementsOf(indices);
  const update = combiner(node, result, updates);
  copier(result, base)(0, 0, batch * n * inner);
  for (let row = 0; row < batch * m; row++) {
    const pick = Number(picks[row]);
    if (pick >= 0 && pick < n) update((Math.floor(row / m) * n + pick) * inner, row * inner, inner);
  }
}
