// Products large enough for oneDNN to take, where the processor has AVX-512. Small integers keep every sum exact.

import { rawOp, scope, tensor } from 'haft';
import { expect, test } from 'vitest';

const [M, K, N] = [1537, 1557, 1539];
const left = (i: number, k: number) => ((3 * i + 5 * k + i * k) % 7) - 3;
const right = (k: number, j: number) => ((2 * k + 7 * j + j * k) % 5) - 2;

function matrix(rows: number, columns: number, element: typeof left, isTransposed: boolean) {
  if (isTransposed) return matrix(columns, rows, (j, i) => element(i, j), false);
  const data = new Float32Array(rows * columns).map((_, at) => element(Math.floor(at / columns), at % columns));
  return tensor(data, { shape: [rows, columns] });
}

/** The rows repeat every 7, and the columns every 5. */
const sums = Array.from({ length: 7 * 5 }, (_, at) => {
  let sum = 0;
  for (let k = 0; k < K; k++) sum += left(Math.floor(at / 5), k) * right(k, at % 5);
  return sum;
});

test.each([
  [false, false],
  [false, true],
  [true, false],
  [true, true],
])('transpose_a %s, transpose_b %s', (transpose_a, transpose_b) => {
  scope(() => {
    const operands = [matrix(M, K, left, transpose_a), matrix(K, N, right, transpose_b)];
    const [product] = rawOp('MatMul', operands, { transpose_a, transpose_b });
    const isWrong = (value: number, at: number) => value !== sums[(Math.floor(at / N) % 7) * 5 + ((at % N) % 5)];
    expect(product.shape).toEqual([M, N]);
    expect(product.dataSync().findIndex(isWrong)).toBe(-1);
  });
});
