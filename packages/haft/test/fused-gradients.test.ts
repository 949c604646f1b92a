// Under jit, the gradient of a transformer goes through row kernels, recomputed values and memory that is used again.
// In float64 it meets no row kernel, and eagerly none of the rest.

import { crossEntropy, gelu, grad, jit, layerNorm, randomNormal, randomUniform, range, scope, where } from 'haft';
import { expect, test } from 'vitest';

const [BATCH, LENGTH, HEADS, WIDTH] = [9, 77, 3, 96];

function block(x, { kernel, scale }) {
  const heads = (y) => y.reshape([BATCH, LENGTH, HEADS, -1]).swapAxes(1, 2);
  const normal = layerNorm(x, { scale });
  const [queries, keys] = [heads(normal), heads(normal.matmul(kernel))];
  const positions = range(0, LENGTH, { dtype: 'int32' });
  const scores = queries.matmul(keys, { transposeB: true }).mul(0.2);
  const weights = where(positions.lessEqual(positions.expandDims(1)), scores, -Infinity).softmax();
  const attended = x.add(weights.matmul(keys).swapAxes(1, 2).reshape(x.shape));
  return attended.add(gelu(layerNorm(attended).matmul(kernel).add(scale)));
}

test('the jitted gradient of a transformer is the eager one in float64', () => {
  scope(() => {
    const labels = randomUniform([BATCH, LENGTH], { seed: 1, min: 0, max: WIDTH, dtype: 'int32' });
    const gradient = grad(([x, kernel, scale]) =>
      crossEntropy(block(block(x, { kernel, scale }), { kernel, scale }), labels, { reduction: 'sum' }),
    );
    const inputs = [
      randomNormal([BATCH, LENGTH, WIDTH], { seed: 2 }),
      randomNormal([WIDTH, WIDTH], { seed: 3 }).mul(0.1),
      randomNormal([WIDTH], { seed: 4 }),
    ];
    const expected = gradient(inputs.map((input) => input.cast('float64')));
    for (const [index, actual] of jit(gradient)(inputs).entries()) {
      const error = actual.cast('float64').sub(expected[index]).abs().max();
      expect(error.div(expected[index].abs().max()).item()).toBeLessThan(1e-4);
    }
  });
});
