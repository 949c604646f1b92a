// Primitives that work along one axis. A running total is a JavaScript number, so floats add up in float64.

import type { HostTensor } from '@haft/core';
import type { NodeOf } from '../program.js';
import { beats, binaryFunction, identityOf } from './arithmetic.js';
import { elementsOf } from './kernel.js';

/** Visits each line along the middle axis of `[outer, n, inner]`, with its number and the index of its first element. */
function forEachLine({ shape: [outer, n, inner] }: HostTensor, visit: (line: number, start: number) => void): void {
  for (let o = 0; o < outer; o++) {
    for (let i = 0; i < inner; i++) visit(o * inner + i, o * n * inner + i);
  }
}

export function reduce(node: NodeOf<'reduce'>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const [, n, inner] = operand.shape;
  const combine = binaryFunction(node.params.combine, node.dtype);
  const identity = identityOf(node.params.combine, node.dtype);
  const x = elementsOf(operand);
  const out = elementsOf(result);
  forEachLine(operand, (line, start) => {
    let total = identity;
    for (let j = 0; j < n; j++) total = combine(total, x[start + j * inner]);
    out[line] = total;
  });
}

export function argReduce(node: NodeOf<'argReduce'>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const [, n, inner] = operand.shape;
  const x = elementsOf(operand);
  const out = elementsOf(result);
  forEachLine(operand, (line, start) => {
    let best = 0;
    for (let j = 1; j < n; j++) {
      if (beats(node.params.combine, x[start + j * inner], x[start + best * inner])) best = j;
    }
    out[line] = BigInt(best);
  });
}

export function scan(node: NodeOf<'scan'>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const [, n, inner] = operand.shape;
  const { exclusive, reverse } = node.params;
  const combine = binaryFunction(node.params.combine, node.dtype);
  const identity = identityOf(node.params.combine, node.dtype);
  const x = elementsOf(operand);
  const out = elementsOf(result);
  forEachLine(operand, (_, start) => {
    let total = identity;
    for (let j = 0; j < n; j++) {
      const index = start + (reverse ? n - 1 - j : j) * inner;
      const next = combine(total, x[index]);
      out[index] = exclusive ? total : next;
      total = next;
    }
  });
}

export function argSort(node: NodeOf<'argSort'>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const [rows, n] = node.shape;
  const direction = node.params.descending ? -1 : 1;
  const x = elementsOf(operand);
  for (let row = 0; row < rows; row++) {
    const start = row * n;
    const order = (result.data as Int32Array).subarray(start, start + n);
    for (let j = 0; j < n; j++) order[j] = j;
    order.sort((i, j) => {
      if (beats('max', x[start + i], x[start + j])) return direction;
      return beats('max', x[start + j], x[start + i]) ? -direction : i - j;
    });
  }
}
