import { linalg } from '@haft/compiler/internal';
import type { DType, HostTensor, Shape } from '@haft/core';
import { describe, test } from 'vitest';
import { type Build, expectSameAsReference, filled, randomFrom } from './harness.js';

function uniform(dtype: DType, shape: Shape): HostTensor {
  const random = randomFrom(shape[1]);
  return filled(dtype, shape, () => 2 * random() - 1);
}

function expectSame(input: HostTensor, build: Build, absolute: number): void {
  const asReals: Build = (p, x) => [build(p, x)].flat().flatMap((each) => [p.real(each), p.imag(each)]);
  expectSameAsReference([input], asReals, { absolute, relative: absolute });
}

test.each([1, 2, 7, 45, 64, 77, 257, 1000])('fft of length %i matches the reference', (n) => {
  const both: Build = (p, x) => [p.fft(x, 1, false), p.fft(x, 1, true), p.fft(x, 0, false)];
  expectSame(uniform('complex64', [19, n]), both, 1e-6);
  expectSame(uniform('complex128', [19, n]), both, 1e-12);
});

describe.each(['float64', 'complex128'] as const)('factorisations in %s', (dtype) => {
  // Eigen changes to blocked algorithms between the last two sizes.
  test.each([
    [1, 1],
    [300, 4],
    [1, 50],
  ])('of %i matrices of size %i match the reference', (batch, n) => {
    const all: Build = (p, x) => {
      const definite = p.add(p.matmul(x, linalg.adjoint(p, x)), linalg.identity(p, x.shape, dtype));
      return [
        linalg.cholesky(p, definite),
        linalg.triangularSolve(p, definite, x, 'upper'),
        ...Object.values(linalg.lu(p, x)),
        ...Object.values(linalg.qr(p, x, false)),
        ...linalg.eigh(p, x, false),
        ...linalg.svd(p, x, false),
      ];
    };
    expectSame(uniform(dtype, [batch, n, n]), all, 1e-10);
  });
});
