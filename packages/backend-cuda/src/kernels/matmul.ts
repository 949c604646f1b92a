import { isFloat } from '@haft/core/internal';
import type { Emitter } from './emitter.js';
import { accumulatorOf, addProduct, roundedTotal } from './products.js';

const MAX_BLAS_SIZE = 2 ** 31 - 1;
/** What cuBLAS asks for on the largest GPUs. Without a workspace it would allocate, even while a graph is captured. */
const LARGE_WORKSPACE = 32 * 2 ** 20;
const SMALL_WORKSPACE = 2 ** 17;
const SMALL_PRODUCT = 2 ** 20;

/** For integers, and for sizes that cuBLAS does not take. */
const directMatmul: Emitter<'matmul'> = (plan, { dtype, shape: [batch, m, n], params, operands }, [a, b], y) => {
  const k = operands[0].shape[params.transposeA ? 1 : 2];
  const [aRow, aStep] = params.transposeA ? [1, m] : [k, 1];
  const [bStep, bColumn] = params.transposeB ? [1, k] : [n, 1];
  plan.launch({
    family: 'matmul',
    types: { T: accumulatorOf(dtype) },
    reads: { a, b },
    writes: { y },
    sizes: { count: batch * m * n, m, n, k, aRow, aStep, bStep, bColumn },
    threads: batch * m * n,
    body: `
      if (thread >= count) return;
      Index batch = thread;
      const Index column = take(batch, n);
      const Index row = take(batch, m);
      const Index aFirst = batch * m * k + row * aRow;
      const Index bFirst = batch * k * n + column * bColumn;
      T total = 0;
      for (Index j = 0; j < k; j++) {
        ${addProduct(dtype, 'a[aFirst + j * aStep]', 'b[bFirst + j * bStep]')}
      }
      y[thread] = ${roundedTotal(dtype)};`,
  });
};

export const matmul: Emitter<'matmul'> = (plan, node, [a, b], result) => {
  const [batch, m, n] = node.shape;
  const k = node.operands[0].shape[node.params.transposeA ? 1 : 2];
  if (!isFloat(node.dtype) || k === 0 || Math.max(batch, m, n, k) > MAX_BLAS_SIZE) {
    directMatmul(plan, node, [a, b], result);
    return;
  }
  const workspace = plan.scratch('uint8', batch * m * n * k < SMALL_PRODUCT ? SMALL_WORKSPACE : LARGE_WORKSPACE);
  plan.add({ kind: 'product', ...node.params, sizes: [batch, m, n, k], pointers: [a, b, result, workspace] });
};
