import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import type { Device } from '@haft/compiler';
import { referenceDevice } from '@haft/compiler/internal';
import { conv2d, createContext, grad, jit, loadSavedModel, ones, profile, type Tensor, tensor } from 'haft';
import { describe, expect, test } from 'vitest';

const totalOf = (report, field) => report.kernels.reduce((sum, kernel) => sum + kernel[field], 0);
const named = (report, start) => report.kernels.filter(({ name }) => name.startsWith(start));

describe.each(['eager', 'async'] as const)('in %s mode', (mode) => {
  const context = createContext({ mode, device: 'cpu' });
  // Large enough for an async context to queue their product.
  const [a, b] = [ones([200, 300], { context }), ones([300, 100], { context })];
  for (const operand of [a, b]) operand.dataSync();
  const product = {
    name: 'matmul [1, 200, 300] [1, 300, 100]',
    device: 'CPU:0',
    calls: 2,
    milliseconds: expect.any(Number),
    flops: 2 * (2 * 200 * 300 * 100),
    bytes: 2 * 4 * (200 * 300 + 300 * 100 + 200 * 100),
    isFallback: false,
  };

  test('a synchronous profile covers results that nobody read', () => {
    const report = profile(() => [a.matmul(b), a.matmul(b)]);
    expect(report.kernels).toEqual([product]);
    expect(report.result[1].dataSync()[0]).toBe(300);
    expect(report.kernels[0].milliseconds).toBeGreaterThan(0);
    expect(report.kernels[0].milliseconds).toBeLessThanOrEqual(report.milliseconds);
  });

  test('so does an async one, across awaits', async () => {
    const report = await profile(async () => {
      await a.matmul(b).data();
      a.matmul(b);
      return 'done';
    });
    expect(report).toMatchObject({ result: 'done', kernels: [product], fallbacks: 0, programs: [] });
  });

  test('work that waits for a computed value is covered', () => {
    const report = profile(() =>
      ones([3], { context })
        .tile(a.matmul(b).max().cast('int32').reshape([1]))
        .sum(),
    );
    expect(named(report, 'reduce [1, 900, 1]')).toHaveLength(1);
  });

  test('the trace has each call in turn, within the callback', () => {
    const { traceEvents } = JSON.parse(profile(() => a.matmul(b).exp()).chromeTrace());
    const [whole, first, second, ...others] = traceEvents.filter(({ ph }) => ph === 'X');
    expect(others).toEqual([]);
    expect(first).toMatchObject({ name: product.name, args: { flops: product.flops / 2 } });
    expect(second).toMatchObject({ name: 'region [20000] exp', args: { flops: 20_000, bytes: 160_000 } });
    expect(first.ts).toBeGreaterThanOrEqual(0);
    expect(second.ts).toBeGreaterThan(first.ts);
    expect(second.ts).toBeLessThan(whole.dur);
    expect(traceEvents).toContainEqual(expect.objectContaining({ ph: 'M', tid: first.tid, args: { name: 'CPU:0' } }));
  });
});

test('a convolution and its two gradients each count their multiply-adds', () => {
  const inputs = [ones([2, 8, 8, 3]), ones([3, 3, 3, 5])];
  const loss = ([image, filter]: Tensor<'float32'>[]) => conv2d(image, filter, { padding: 'valid' }).sum();
  const flops = named(
    profile(() => grad(loss)(inputs)),
    'conv',
  ).map((kernel) => kernel.flops);
  expect(flops).toEqual(Array(3).fill(2 * (2 * 6 * 6 * 5) * (3 * 3 * 3)));
});

test('a function that was compiled earlier shows its fused kernel, and its program once', () => {
  const f = jit((x: Tensor<'float32'>) => x.exp().add(x.exp()));
  const x = tensor([1, 2]);
  f(x);
  const report = profile(() => [f(x), f(x)], { programs: true });
  expect(report.kernels).toMatchObject([{ name: 'region [2] exp add', calls: 2, flops: 8, bytes: 32 }]);
  expect(report.programs).toEqual([expect.stringContaining('%2: float32[2] = add(%1, %1)')]);
  expect(inspect(report)).toMatch(/GFLOP\/s.*\n.* 100\.0 +2 .*CPU:0 {2}region \[2\] exp add\n.*Fallbacks: 0\.\n\n%0/);
});

test('a loaded model is covered, whether it blocks or not', async () => {
  const model = await loadSavedModel(
    fileURLToPath(new URL('../../../fixtures/models/made/keras-transformer/model', import.meta.url)),
  );
  const inputs = { tokens: ones([8, 20], { dtype: 'int32' }), mask: ones([8, 20], { dtype: 'int32' }) };
  model.runSync(inputs);
  const flops = totalOf(
    profile(() => model.runSync(inputs)),
    'flops',
  );
  // Two blocks, each with 12 matrices of 12 x 12 for each of 160 tokens.
  expect(flops).toBeGreaterThan(2 * 2 * 12 * 144 * 160);
  expect(totalOf(await profile(() => model.run(inputs)), 'flops')).toBe(flops);
});

test('a device that reports nothing is timed by program, and what it declines is marked', () => {
  const device: Device = { ...referenceDevice, type: 'PLAIN', supports: ({ primitive }) => primitive !== 'exp' };
  const x = tensor([1, 2, 3], { context: createContext({ device }) });
  const report = profile(() => jit((y: Tensor<'float32'>) => y.exp().neg())(x));
  expect(report.fallbacks).toBe(1);
  expect(report.kernels.toSorted((a, b) => a.name.localeCompare(b.name))).toMatchObject([
    { name: 'program exp', device: 'REFERENCE:0', isFallback: true, flops: 3, bytes: 24 },
    { name: 'program neg', device: 'PLAIN:0', isFallback: false, flops: 3, bytes: 24 },
  ]);
  expect(String(report)).toContain('REFERENCE:0 (fallback)  program exp');
});

test('profiles nest, and a failure passes through', async () => {
  const x = tensor([1, 2]);
  const fail = () => x.add(tensor([1, 2, 3]));
  const outer = profile(() => {
    expect(() => profile(fail)).toThrow('AddV2');
    return profile(() => x.exp()).kernels.length + x.neg().shape.length;
  });
  expect([outer.result, outer.kernels.length]).toEqual([2, 2]);
  await expect(profile(async () => fail())).rejects.toThrow('AddV2');
});

test.each([
  [[3], 'expected a function'],
  [[() => 0, null], 'the options must be like'],
  [[() => 0, { program: true }], 'the only option is programs, not program'],
  [[() => 0, { programs: 'yes' }], 'programs must be true or false'],
])('bad arguments are refused: %#', (args, message) => {
  expect(() => profile(...args)).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
  expect(() => profile(...args)).toThrow(message);
});
