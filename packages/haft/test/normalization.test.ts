import { batchNorm, grad, jit, layerNorm, randomNormal, randomUniform, rawOp, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectClose, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('normalisation on $name', ({ context }) => {
  const of = (...numbers) => tensor(numbers, { context });

  test('layerNorm standardises each row, then scales and shifts it', () => {
    const options = { scale: of(2, 3), offset: of(0, 10), epsilon: 0 };
    const jitted = jit((x) => layerNorm(x, options), { signature: [{ dtype: 'float32', shape: null }] });
    expectClose(jitted(of([1, 3], [8, 0])), [-2, 13, 2, 7]);
  });

  test('layerNorm does not overflow in float16', () => {
    const y = layerNorm(of(-1000, 1000).cast('float16'));
    expect([y.dtype, ...values(y)]).toEqual(['float16', -1, 1]);
  });

  test("batchNorm uses the batch's statistics unless it is given others", () => {
    const x = of([1, 8], [3, 0]);
    expectClose(batchNorm(x, { epsilon: 0 }), [-1, 1, 1, -1]);
    expectClose(batchNorm(x, { mean: of(1, 2), variance: of(3, 15), epsilon: 1, axis: 0 }), [0, 3.5, 0.25, -0.5]);
    failure(() => batchNorm(x, { scale: of(1, 2, 3) }));
  });

  test('the oldest batch norm op agrees with its formula, in value and gradient', () => {
    const vectors = [1, 2, 3, 4].map((seed) => randomUniform([3], { seed, min: 0.5, max: 2, context }));
    const inputs = [randomNormal([2, 2, 1, 3], { seed: 0, context }), ...vectors];
    const attrs = { variance_epsilon: 0.25, scale_after_normalization: true };
    const op = (all) => rawOp('BatchNormWithGlobalNormalization', all, attrs)[0];
    const formula = ([t, m, v, beta, gamma]) => t.sub(m).div(v.add(0.25).sqrt()).mul(gamma).add(beta);
    const [actual, expected] = [op, formula].map((f) => [f(inputs), ...grad((all) => f(all).square().sum())(inputs)]);
    expectClose(actual.flatMap(values), expected.flatMap(values), 1e-4);
  });
});
