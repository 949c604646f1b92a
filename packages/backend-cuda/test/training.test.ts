import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { cuda } from '@haft/backend-cuda';
import { fallbackCount } from '@haft/compiler/internal';
import {
  Adam,
  conv2d,
  createContext,
  crossEntropy,
  jit,
  layerNorm,
  maxPool2d,
  profile,
  scope,
  tensor,
  variable,
} from 'haft';
import { describe, expect, test, vi } from 'vitest';
import { seededTensors } from '../../haft/test/support/numeric.js';
import { callsDuring, IS_ON_GPU, strictly, useLibraries, withEnvironment } from './support/test-driver.js';

const scratch = useLibraries();
const STEPS = 8;
const cpu = createContext({ device: 'cpu' });

/** A convolution, a pool, a layer norm and a dense layer. Returns a function that takes one step and gives its loss. */
function trainer(context, wrap = jit) {
  const draw = seededTensors(5, cpu);
  const [images, ...initial] = [[8, 10, 10, 2], [3, 3, 2, 4], [100], [100, 10]].map((shape) =>
    draw(shape, 'float32').to(context),
  );
  const [filter, scale, weights] = initial.map((value) => variable(value));
  const labels = tensor([0, 1, 2, 3, 4, 5, 6, 9], { dtype: 'int32', context });
  const adam = new Adam({ learningRate: 0.02 });
  const step = wrap((x, y) =>
    adam.minimize(() => {
      const features = maxPool2d(conv2d(x, filter, { padding: 'same' }).relu(), { size: 2 }).reshape([8, 100]);
      return crossEntropy(layerNorm(features, { scale }).matmul(weights), y);
    }),
  );
  return (y = labels) => step(images, y);
}

async function lossesOf(step): Promise<number[]> {
  const losses = [];
  for (let i = 0; i < STEPS; i++) losses.push(await scope(async () => (await step().data())[0]));
  return losses;
}

const expected = await lossesOf(trainer(cpu));
const closeToExpected = expected.map((loss) => expect.closeTo(loss, 3));

test.each([
  ['jitted', () => trainer(createContext({ device: cuda() }))],
  ['jitted, without the pool', () => trainer(createContext({ device: strictly(cuda) }))],
  ['queued', () => trainer(createContext({ device: cuda(), mode: 'async' }))],
  ['eager', () => trainer(createContext({ device: cuda() }), (step) => step)],
])('training %s follows the cpu device’s losses', async (_, make) => {
  const before = fallbackCount();
  expect(await lossesOf(make())).toEqual(closeToExpected);
  expect(expected.at(-1)).toBeLessThan(expected[0] / 2);
  expect(fallbackCount()).toBe(before);
});

test('a step with a bad label throws, and changes no weight', async () => {
  const context = createContext({ device: cuda() });
  const step = trainer(context);
  expect(() => step(tensor([0, 1, 2, 3, 4, 5, 6, 77], { dtype: 'int32', context }))).toThrow(/77/);
  expect(await lossesOf(step)).toEqual(closeToExpected);
});

test.each(['eager', 'async'] as const)(
  'a profile in %s mode names each kernel, and changes no result',
  async (mode) => {
    const step = trainer(createContext({ device: cuda(), mode }));
    const { result, kernels } = await profile(() => lossesOf(step));
    expect(result).toEqual(closeToExpected);
    const product = kernels.find(({ name }) => name === 'cublas [1, 8, 10, 100]');
    expect(product).toMatchObject({ calls: STEPS, flops: STEPS * 2 * 8 * 10 * 100 });
  },
);

test('float32 keeps all its bits unless TF32 is asked for', () => {
  const fine = 1 + 2 ** -15;
  const resultsOn = (device) => {
    const context = createContext({ device });
    const full = (shape, value) =>
      tensor(new Float32Array(shape.reduce((a, b) => a * b)).fill(value), { shape, context });
    const product = full([128, 128], fine).matmul(full([128, 128], 1 / 128));
    const convolved = conv2d(full([4, 16, 16, 64], fine), full([1, 1, 64, 64], 1 / 64));
    return [product, convolved].map((result) => result.dataSync()[0]);
  };
  expect(resultsOn(cuda())).toEqual([fine, fine]);
  // The real libraries may choose, where the test driver always rounds.
  const rounded = IS_ON_GPU ? expect.toBeOneOf([1, fine]) : 1;
  expect(resultsOn(cuda({ tf32: true }))).toEqual([rounded, rounded]);
});

describe.runIf(!IS_ON_GPU)('as the test driver sees it', () => {
  test('a step in a loop is two graph launches, around its checks, and allocates nothing', async () => {
    const step = trainer(createContext({ device: cuda() }));
    await lossesOf(step);
    const calls = callsDuring(scratch, () => scope(() => step().item()));
    const work = calls.filter((call) => /Launch|Alloc|Free|cublas|cudnn|Capture/.test(call));
    expect(work).toEqual(['cuGraphLaunch', 'cuGraphLaunch']);
  });

  test.each(['cuStreamEndCapture', 'cuGraphInstantiateWithFlags'])('if %s fails, training goes on', (name) => {
    const step = trainer(createContext({ device: cuda() }));
    const losses = withEnvironment({ TEST_DRIVER_FAIL: name }, () => expected.map(() => scope(() => step().item())));
    expect(losses).toEqual(closeToExpected);
  });

  test('graphs are captured again after memory has gone back to the driver', async () => {
    const device = cuda();
    const step = trainer(createContext({ device }));
    const losses = expected.map((_, index) => {
      if (index === 4) device.trim();
      return scope(() => step().item());
    });
    expect(losses).toEqual(closeToExpected);
  });

  test('the failure of any call that a step makes is a StatusError that names it', () => {
    const train = () => {
      vi.stubEnv('HAFT_CUDA_CACHE', mkdtempSync(join(scratch, 'cold-')));
      const device = cuda();
      const step = trainer(createContext({ device }));
      for (let i = 0; i < 4; i++) scope(() => step().item());
      device.trim();
    };
    // These have a way round, which other tests take, or run in destructors, which can only warn.
    const isExempt = (name) =>
      /Destroy|Unload|Release|FreeHost|EndCapture|Instantiate|cudnn(Create|SetStream)$/.test(name);
    const names = [...new Set(callsDuring(scratch, train))].filter((name) => !isExempt(name));
    expect(names.length).toBeGreaterThan(45);
    for (const name of names) {
      const expectation = { name: 'StatusError', message: expect.stringContaining(`${name} failed`) };
      expect(() => withEnvironment({ TEST_DRIVER_FAIL: name }, train)).toThrow(expect.objectContaining(expectation));
    }
  });
});
