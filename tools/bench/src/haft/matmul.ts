import { randomNormal } from 'haft';
import type { Vary } from './variations.js';
import { expectClose, type Workload } from './workload.js';

const SIZE = 1024;

/** Odd, so that the entries checked fall in every column as well as every row. */
const COLUMN_STEP = 389;

export function matmul(vary: Vary): Workload {
  const a = randomNormal([SIZE, SIZE], { seed: 1 });
  const b = randomNormal([SIZE, SIZE], { seed: 2 });

  function check(): void {
    const [left, right, product] = [a, b, a.matmul(b)].map((matrix) => matrix.dataSync());
    for (let row = 0; row < SIZE; row++) {
      const column = (row * COLUMN_STEP) % SIZE;
      let expected = 0;
      for (let k = 0; k < SIZE; k++) expected += left[row * SIZE + k] * right[k * SIZE + column];
      expectClose(`entry [${row}, ${column}] of the product`, product[row * SIZE + column], expected, 1e-3);
    }
  }

  const timed = vary(a);
  return { check, run: () => timed.matmul(b).dispose() };
}
