// Elementwise work after a product, which the kernels apply in registers as far as they can.

import type { Node } from '@haft/compiler';
import type { ProgramBuilder } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import fc from 'fast-check';
import { test } from 'vitest';
import { expectSameAsReference, filled, forAll, pick, smallValues } from './harness.js';

interface Operands {
  readonly scalar: Node;
  readonly columns: Node;
  readonly rows: Node;
  readonly elements: Node;
}

const STEPS: readonly ((p: ProgramBuilder, x: Node, operands: Operands) => Node)[] = [
  (p, x, { scalar }) => p.add(x, scalar),
  (p, x, { scalar }) => p.mul(scalar, x),
  (p, x, { scalar }) => p.max(x, scalar),
  (p, x, { scalar }) => p.min(scalar, x),
  (p, x, { columns }) => p.add(columns, x),
  (p, x, { columns }) => p.sub(x, columns),
  (p, x, { columns }) => p.mul(x, columns),
  (p, x, { elements }) => p.add(x, elements),
  (p, x, { scalar, elements }) => p.select(p.less(scalar, elements), x, 2),
  // Those below are left to a region.
  (p, x, { columns }) => p.sub(columns, x),
  (p, x, { rows }) => p.add(x, rows),
  (p, x) => p.add(x, p.abs(x)),
];

interface Product {
  readonly operands: readonly [Shape, Shape];
  readonly result: Shape;
  readonly groups?: number;
}

const matmul = (m: number, n: number, k: number): Product => ({
  operands: [
    [m, k],
    [k, n],
  ],
  result: [m, n],
});

const conv = (size: number, inputs: number, outputs: number, groups = 1): Product => ({
  operands: [
    [1, size, size, inputs * groups],
    [3, 3, inputs, outputs * groups],
  ],
  result: [1, size, size, outputs * groups],
  groups,
});

test.each(
  Object.entries({
    'a matrix product': matmul(19, 85, 7),
    'a deep matrix product': matmul(7, 32, 700),
    'a wide matrix product': matmul(12, 1500, 40),
    'a convolution': conv(6, 3, 21),
    'a grouped convolution': conv(5, 4, 12, 3),
    'a depthwise convolution': conv(9, 1, 1, 29),
    "Winograd's convolution": conv(11, 24, 29),
  }),
)('any chain of steps after %s matches the reference', (_, { operands, result, groups }) => {
  forAll(fc.array(fc.constantFrom(...STEPS), { minLength: 1, maxLength: 10, size: 'max' }), 25, (steps, random) => {
    const specials = pick(random, [0, 0.02]);
    const inputs = [
      ...operands.map((shape) => smallValues(random, 'float32', shape)),
      filled('float32', [], () => pick(random, [-2, 0, 0, 1, 3, 3, NaN])),
      ...[result.slice(-1), result.with(-1, 1), result].map((shape) => smallValues(random, 'float32', shape, specials)),
    ];
    expectSameAsReference(inputs, (p, a, b, scalar, columns, rows, elements) => {
      const window = { strides: [1, 1], dilations: [1, 1], padBefore: [1, 1] };
      const product = groups ? p.emit('conv', { ...window, groups }, [a, b], elements) : p.matmul(a, b);
      return steps.reduce((x, step) => step(p, x, { scalar, columns, rows, elements }), product);
    });
  });
});
