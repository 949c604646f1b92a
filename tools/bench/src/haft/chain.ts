import { jit, randomNormal, type Tensor } from 'haft';
import type { Vary } from './variations.js';
import { expectAllClose, type Workload } from './workload.js';

export function geluChain(x: Tensor<'float32'>): Tensor<'float32'> {
  const inner = x.add(x.pow(3).mul(0.044715)).mul(0.79788456);
  return x.mul(0.5).mul(inner.tanh().add(1));
}

export function plainGelu(x: number): number {
  return 0.5 * x * (1 + Math.tanh(0.79788456 * (x + 0.044715 * x ** 3)));
}

export function chain(vary: Vary): Workload {
  const input = randomNormal([2 ** 22], { seed: 1 });
  const gelu = jit(geluChain);

  function check(): void {
    const expected = input.dataSync().map(plainGelu);
    expectAllClose('the result', gelu(input).dataSync(), expected, 1e-5);
  }

  const timed = vary(input);
  return { check, run: () => gelu(timed).dispose() };
}
