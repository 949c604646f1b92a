// A jitted function takes a large batch in slices. Eager ops, which it is compared with, take it whole.

import { loadAddon } from '@haft/backend-cpu/internal';
import { conv2d, crossEntropy, jit, maxPool2d, ones, profile, randomNormal, randomUniform, scope, vjp } from 'haft';
import { expect, test } from 'vitest';

/** Several slices on any machine, and not all of one size. */
const BATCH = 70 * loadAddon().cores + 1;

function lossAndGradients(images, labels, filter, weights) {
  const lossOf = (f, w) => {
    const features = maxPool2d(conv2d(images, f, { padding: 'same' }).tanh(), { size: 4 });
    return [crossEntropy(features.reshape([BATCH, -1]).matmul(w), labels)];
  };
  const { outputs, pullback } = vjp(lossOf, [filter, weights]);
  return [...outputs, ...pullback([ones([])])];
}

const draw = () => [
  randomNormal([BATCH, 32, 32, 3], { seed: 1 }),
  randomUniform([BATCH], { seed: 2, min: 0, max: 10, dtype: 'int32' }),
  randomNormal([3, 3, 3, 32], { seed: 3 }).mul(0.1),
  randomNormal([8 * 8 * 32, 10], { seed: 4 }).mul(0.02),
];

test('a large batch is sliced, and has the loss and the gradients of the whole', () =>
  scope(async () => {
    const inputs = draw();
    const step = jit(lossAndGradients);
    const expected = lossAndGradients(...inputs);
    for (const [index, actual] of step(...inputs).entries()) {
      const error = actual.sub(expected[index]).abs().max().item();
      expect(error).toBeLessThan(1e-4 * expected[index].abs().max().item());
    }
    const { kernels } = await profile(() => step(...inputs));
    const convolutions = kernels.filter(({ name }) => name.startsWith('conv '));
    expect(convolutions.reduce((total, { calls }) => total + calls, 0)).toBeGreaterThan(1);
    step.dispose();
  }));

test('a wrong label in the last slice is still named', () =>
  scope(() => {
    const [images, labels, ...weights] = draw();
    const step = jit(lossAndGradients);
    const wrong = labels.slice(':-1').pad([[0, 1]], 77);
    expect(() => step(images, wrong, ...weights)).toThrow(/77/);
    step.dispose();
  }));
