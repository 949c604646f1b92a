import { cpuDevice } from '@haft/backend-cpu';
import type { DType } from '@haft/core';
import fc from 'fast-check';
import { test } from 'vitest';
import {
  expectClose,
  expectSameAsReference,
  filled,
  forAll,
  NUMBERS,
  pick,
  programOf,
  type Random,
  randomFrom,
  runOn,
  smallValues,
} from './harness.js';

type Sizes = readonly [batch: number, m: number, n: number, k: number];

function sizes(choices: readonly number[], mostProducts: number): fc.Arbitrary<Sizes> {
  const size = fc.constantFrom(...choices);
  const all = fc.tuple(fc.constantFrom(1, 1, 2, 9), size, size, size);
  return all.filter(([batch, m, n, k]) => batch * m * n * k <= mostProducts);
}

/** Tries a product alone, and with a bias and a ReLU as its epilogue. */
function checkProduct(random: Random, dtype: DType, [batch, m, n, k]: Sizes, flags = Math.floor(4 * random())): void {
  const [transposeA, transposeB] = [flags % 2 === 1, flags >= 2];
  const specials = pick(random, [0, 0.1 / (k + 1)]);
  const inputs = [
    smallValues(random, dtype, transposeA ? [batch, k, m] : [batch, m, k], specials),
    smallValues(random, dtype, transposeB ? [batch, n, k] : [batch, k, n], specials),
    smallValues(random, dtype, [n]),
  ];
  const hasEpilogue = random() < 0.5;
  expectSameAsReference(inputs, (p, a, b, bias) => {
    const product = p.matmul(a, b, transposeA, transposeB);
    return hasEpilogue ? p.max(p.add(product, bias), 0) : product;
  });
}

test.each(NUMBERS)('%s products match the reference', (dtype) => {
  forAll(sizes([0, 1, 2, 5, 17, 70], 500_000), 25, (each, random) => checkProduct(random, dtype, each));
});

test('float32 products match the reference on both sides of every tile, panel and block', () => {
  const choices = [1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 15, 16, 17, 24, 33, 63, 64, 65, 193, 321, 700];
  forAll(sizes(choices, 4_000_000), 400, (each, random) => checkProduct(random, 'float32', each));
});

test.each([0, 1, 2, 3])('large float32 products match the reference, in transposition %i', (flags) => {
  const large: Sizes[] = [
    [2, 257, 260, 270],
    [1, 400, 515, 530],
    [1, 1, 1100, 1300],
    [1, 1100, 1, 1300],
    [1, 1, 1, 50_000],
    [1, 5000, 20, 40],
    [1, 20, 24, 5000],
  ];
  for (const each of large) checkProduct(randomFrom(flags), 'float32', each, flags);
});

// Too large for the reference device, so the two sides of (a b) v = a (b v) are compared instead.
test.each([0, 1, 2, 3])('a product of large matrices is associative, in transposition %i', (flags) => {
  const [m, n, k] = [770, 780, 790];
  const [transposeA, transposeB] = [flags % 2 === 1, flags >= 2];
  const shapes = [transposeA ? [2, k, m] : [2, m, k], transposeB ? [2, n, k] : [2, k, n], [2, n, 1]];
  const random = randomFrom(flags);
  const inputs = shapes.map((shape) => smallValues(random, 'float32', shape));
  const program = programOf(inputs, (p, a, b, v) => [
    p.matmul(p.matmul(a, b, transposeA, transposeB), v),
    p.matmul(a, p.matmul(b, v, transposeB), transposeA),
  ]);
  const [left, right] = runOn(cpuDevice(), program, inputs);
  expectClose(left, right);
});

test('a product of real numbers differs from the reference only by rounding', () => {
  const random = randomFrom(9);
  const inputs = [
    [50, 3000],
    [3000, 70],
  ].map((shape) => filled('float32', shape, random));
  expectSameAsReference(inputs, (p, a, b) => p.matmul(a, b), { relative: 1e-6 });
});
