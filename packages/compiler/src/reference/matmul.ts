import type { HostTensor } from '@haft/core';
import type { NodeOf } from '../program.js';
import { sumProducts } from './products.js';

export function matmul(node: NodeOf<'matmul'>, [a, b]: readonly HostTensor[], result: HostTensor): void {
  const { transposeA, transposeB } = node.params;
  const [batch, m, n] = node.shape;
  const k = a.shape[transposeA ? 1 : 2];
  const [aRowStride, aColumnStride] = transposeA ? [1, m] : [k, 1];
  const [bRowStride, bColumnStride] = transposeB ? [1, k] : [n, 1];
  sumProducts(result, a, b, (addScaledRow) => {
    for (let matrix = 0; matrix < batch; matrix++) {
      for (let row = 0; row < m; row++) {
        for (let inner = 0; inner < k; inner++) {
          const at = matrix * m * k + row * aRowStride + inner * aColumnStride;
          addScaledRow((matrix * m + row) * n, at, matrix * k * n + inner * bRowStride, bColumnStride, n);
        }
      }
    }
  });
}
