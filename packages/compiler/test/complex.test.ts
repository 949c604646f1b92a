import type { BinaryPrimitive, UnaryPrimitive } from '@haft/compiler/internal';
import type { HostTensor } from '@haft/core';
import { expect, test } from 'vitest';
import { compute, host } from './support/run.js';

/** From real and imaginary parts in turn. */
function complex(...parts: number[]): HostTensor {
  return host(parts, 'complex128', [parts.length / 2]);
}

function near(...parts: number[]): unknown[] {
  return parts.map((part) => expect.closeTo(part, 14));
}

const z = complex(-0.75, 1.25);

// The expected values of these two tables are those of Python's cmath.
test.each<[UnaryPrimitive, number, number]>([
  ['neg', 0.75, -1.25],
  ['sqrt', 0.594868882070379, 1.050651696260784],
  ['rsqrt', 0.4080766864815038, -0.7207411175452055],
  ['exp', 0.14894773732680602, 0.44826859324924223],
  ['expm1', -0.851052262673194, 0.44826859324924223],
  ['log', 0.3768859011881901, 2.1112158270654806],
  ['log1p', 0.24275390789085038, 1.373400766945016],
  ['sin', -1.2872229100264918, 1.1721063598927026],
  ['cos', 1.381738730634259, 1.0919301355539746],
  ['tanh', -1.3726075705337832, 0.38579595260975064],
  ['logistic', 0.24462302867345226, 0.29471468658553107],
])('%s of a complex number', (primitive, real, imaginary) => {
  expect(compute([z], (p, x) => p.unary(primitive, x))).toEqual(near(real, imaginary));
});

test.each<[BinaryPrimitive, number, number]>([
  ['add', 1.25, 0.75],
  ['sub', -2.75, 1.75],
  ['mul', -0.875, 2.875],
  ['div', -0.5, 0.5],
  ['pow', -3.8322232093035216, -4.754507547271486],
])('%s of complex numbers', (primitive, real, imaginary) => {
  expect(compute([z, complex(2, -0.5)], (p, x, y) => p.binary(primitive, x, y))).toEqual(near(real, imaginary));
});

test('magnitudes and quotients survive parts whose squares overflow', () => {
  const huge = complex(3 * 2 ** 600, 4 * 2 ** 600);
  expect(compute([huge], (p, x) => p.abs(x))).toEqual([5 * 2 ** 600]);
  expect(compute([huge], (p, x) => p.div(x, x))).toEqual([1, 0]);
});

test('the sign of a zero picks the side of the branch cut', () => {
  expect(compute([complex(-4, 0, -4, -0, 0, 0)], (p, x) => p.sqrt(x))).toEqual([0, 2, 0, -2, 0, 0]);
});

test('zero to the power of zero is one, and to a positive power zero', () => {
  expect(compute([complex(0, 0), complex(0, 0, 2, 0)], (p, x, y) => p.binary('pow', x, y))).toEqual([1, 0, 0, 0]);
});

test('equality takes both parts, and casts drop or add the imaginary one', () => {
  expect(compute([complex(1, 2, 1, 3), complex(1, 2)], (p, x, y) => p.equal(x, y))).toEqual([1, 0]);
  expect(compute([z], (p, x) => p.cast(p.cast(x, 'float32'), 'complex64'))).toEqual([-0.75, 0]);
  expect(compute([z], (p, x) => p.conj(x))).toEqual([-0.75, -1.25]);
});

test('sums, products and matrix products', () => {
  const row = complex(1, 1, 0, 2, 3, -1);
  const running = { combine: 'mul', exclusive: true, reverse: true } as const;
  expect(compute([row], (p, x) => p.sum(x, [0]))).toEqual([4, 2]);
  expect(compute([row], (p, x) => p.reduce('mul', x, [0]))).toEqual([-4, 8]);
  expect(compute([row], (p, x) => p.scan(x, 0, running))).toEqual([2, 6, 3, -1, 1, 0]);
  expect(compute([row], (p, x) => p.matmul(p.reshape(x, [1, 3]), p.reshape(x, [3, 1])))).toEqual([4, -4]);
});
