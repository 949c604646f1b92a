// Fourier transforms and factorisations.

import type { DType, HostTensor } from '@haft/core';
import { encodeNumbers, isComplex, numbersOf } from '@haft/core/internal';
import { type Draw, dense, each, listed } from '../values.js';
import { type Case, type Cases, caseOf, operand, pairs } from './case.js';

const WIDE: readonly DType[] = ['float64', 'complex128'];
/** `[batch, n]`. */
const SQUARES = [
  [1, 1],
  [3, 4],
  [1, 11],
];

/** Its lower triangle is that of a positive definite matrix. The rest is noise, which must not be read. */
const dominant: Draw = (type, random) => {
  const tensor = dense(type, random);
  const data = tensor.data as Float64Array;
  const [batch, n] = type.shape;
  const parts = isComplex(type.dtype) ? 2 : 1;
  for (let row = 0; row < batch * n; row++) {
    const diagonal = (row * n + (row % n)) * parts;
    data[diagonal] += 2 * n;
    data.fill(0, diagonal + 1, diagonal + parts);
  }
  return tensor;
};

type Complex = readonly [number, number];

/** The numbers of A diag(weights) Bᴴ, where each matrix is n by n. */
function weightedProduct(a: readonly Complex[], weights: readonly number[], b: readonly Complex[]): number[] {
  const n = weights.length;
  const product = new Array<number>(2 * n * n).fill(0);
  for (let cell = 0; cell < n * n; cell++) {
    const [row, column] = [Math.floor(cell / n), cell % n];
    for (const [k, weight] of weights.entries()) {
      const [[ar, ai], [br, bi]] = [a[row * n + k], b[column * n + k]];
      product[2 * cell] += weight * (ar * br + ai * bi);
      product[2 * cell + 1] += weight * (ai * br - ar * bi);
    }
  }
  return product;
}

/** Vectors are free in their phase. What is not: the values, the matrix that all rebuild, and being orthonormal. */
function invariants(n: number): (result: HostTensor) => HostTensor {
  return (result) => {
    const numbers = numbersOf(result);
    const [batch, count] = result.shape;
    const at = (index: number): Complex =>
      isComplex(result.dtype) ? [numbers[2 * index], numbers[2 * index + 1]] : [numbers[index], 0];
    const rows = Array.from({ length: batch }, (_, matrix) => {
      const parts = Array.from({ length: count }, (_, index) => at(matrix * count + index));
      const values = parts.slice(0, n).map(([real]) => real);
      const [u, v] = [parts.slice(n, n + n * n), parts.slice(-n * n)];
      const ones = values.map(() => 1);
      return [values, weightedProduct(u, values, v), weightedProduct(u, ones, u), weightedProduct(v, ones, v)].flat();
    });
    return encodeNumbers(rows.flat(), 'float64', [batch, rows[0].length]);
  };
}

function* spectralCases(primitive: 'eigh' | 'svd'): Iterable<Case> {
  const matrices = primitive === 'eigh' ? 1 : 2;
  for (const [dtype, [batch, n]] of pairs(WIDE, SQUARES)) {
    for (const draw of [primitive === 'eigh' ? dominant : dense, listed([NaN])]) {
      const operands = [operand(dtype, [batch, n, n], draw)];
      yield caseOf(primitive, { vectors: false }, operands, { dtype, shape: [batch, n] }, 'mixed');
      const shape = [batch, n + matrices * n * n];
      yield { ...caseOf(primitive, { vectors: true }, operands, { dtype, shape }, 'mixed'), canonical: invariants(n) };
    }
  }
}

export const LINALG_CASES: Cases<'fft' | 'cholesky' | 'lu' | 'triangularSolve' | 'qr' | 'eigh' | 'svd'> = {
  *fft() {
    for (const [dtype, inverse] of pairs<DType, boolean>(['complex64', 'complex128'], [false, true])) {
      for (const n of [1, 2, 12, 17, 64]) {
        const x = operand(dtype, [3, n], dense);
        yield caseOf('fft', { inverse }, [x], x, 'mixed');
      }
    }
  },
  *cholesky() {
    for (const [dtype, [batch, n]] of pairs(WIDE, SQUARES)) {
      for (const draw of [dominant, each(() => -1)]) {
        yield caseOf('cholesky', {}, [operand(dtype, [batch, n, n], draw)], { dtype, shape: [batch, n * n] }, 'mixed');
      }
    }
  },
  *lu() {
    for (const [dtype, [batch, n]] of pairs(WIDE, SQUARES)) {
      for (const draw of [dense, listed([0])]) {
        const result = { dtype, shape: [batch, n * n + n + 1] };
        yield caseOf('lu', {}, [operand(dtype, [batch, n, n], draw)], result, 'mixed');
      }
    }
  },
  *triangularSolve() {
    for (const [dtype, [batch, n]] of pairs(WIDE, SQUARES)) {
      const operands = [operand(dtype, [batch, n, n], dominant), operand(dtype, [batch, n, 3], dense)];
      yield caseOf('triangularSolve', {}, operands, { dtype, shape: [batch, n * 3] }, 'mixed');
    }
  },
  *qr() {
    for (const [dtype, full] of pairs(WIDE, [false, true])) {
      for (const [m, n] of pairs([1, 3, 6], [1, 4])) {
        const k = full ? m : Math.min(m, n);
        yield caseOf('qr', { full }, [operand(dtype, [2, m, n], dense)], { dtype, shape: [2, m * k + k * n] }, 'mixed');
      }
    }
  },
  eigh: () => spectralCases('eigh'),
  svd: () => spectralCases('svd'),
};
