// Callers without types pass anything. Whatever it is, a function answers or throws a StatusError.

import fc from 'fast-check';
import * as haft from 'haft';
import { expect, test } from 'vitest';
import { failure } from '../../formats/test/support/files.js';

const { Dataset, ones, StatusError, scope, tensor, zeros } = haft;
const numRuns = Number(process.env.HAFT_FUZZ_RUNS ?? 40);

/** These would write files, or change the state of the process. */
const HAS_EFFECTS = /^(save|write|set)[A-Z]/;
/** Users do not construct these. */
const NOT_CALLED = ['CustomDeviceTensorHandle', 'Dataset', 'DevicePlacement', 'Optimizer', 'StatusError'];

const functions = Object.entries(haft)
  .flatMap(([name, value]) => (typeof value === 'object' ? Object.entries(value) : [[name, value]]))
  .filter(([name, value]) => typeof value === 'function' && !HAS_EFFECTS.test(name) && !NOT_CALLED.includes(name));

const endless = [];
endless.push(endless);
const tensors = [ones([2, 2]), ones([2], { dtype: 'int32' }), ones([1, 2, 2, 2]), tensor('a'), zeros([0])];
const absurd = [
  ...[undefined, null, true, 'x', 3n, Symbol('s'), Math.abs, Object.create(null), new Int32Array(2), endless],
  ...[0, 2, -3, 1.5, Number.NaN, Infinity, 2 ** 50, [], [null], [2, 2], [-5, Number.NaN], [2 ** 30, 2 ** 30], {}],
];
const anything = fc.oneof(fc.constantFrom(...tensors), fc.constantFrom(...absurd));

test('no function throws anything but a StatusError', async () => {
  const faults = new Set<string>();
  for (const [seed, [name, fn]] of functions.entries()) {
    const isClass = /^[A-Z]/.test(name);
    for (const args of fc.sample(fc.array(anything, { maxLength: 4, size: 'max' }), { seed, numRuns })) {
      try {
        await scope(async () => void (await (isClass ? new fn(...args) : fn(...args))));
      } catch (error) {
        if (!(error instanceof StatusError) || error.code === 'INTERNAL') faults.add(`${name}: ${error}`);
      }
    }
  }
  expect([...faults]).toEqual([]);
});

const x = ones([2, 2]);

test.each([
  ['a shape', () => tensor([1, 2, 3, 4], [2, 2])],
  ['a dtype', () => zeros([2], 'int32')],
  ['a context', () => zeros([2], haft.defaultContext())],
  ['a flag', () => x.sum(0, true)],
  ['a seed', () => Dataset.from([1]).shuffle(7)],
  ['null', () => x.matmul(x, null)],
  ['null, to a reader,', () => haft.readIdx('absent', null)],
  ['a list of tags', () => haft.loadSavedModel('absent', ['serve'])],
])('%s in the place of options is refused', async (_, call) => {
  await expect(async () => call()).rejects.toEqual(failure('INVALID_ARGUMENT', 'options are given by name'));
});

test.each([
  ['a bound that is text', () => haft.randomUniform([1], { max: 'x' })],
  ['a length that is no list', () => haft.fft.rfft2(x, { length: 2 })],
  ['an attribute that contains itself', () => x.matmul(x, { transposeA: endless })],
  ['a context that is a name', () => new haft.Dense(1, 1, { context: 'cpu' })],
  ['a batch size that is an empty list', () => haft.predict(new haft.Dense(2, 1), x, { batchSize: [] })],
  ['variables that are no list', () => haft.variableGrads(() => x.sum(), { variables: 1 })],
  ['gradients that are no pairs', () => new haft.SGD().apply([1])],
])('%s is refused', async (_, call) => {
  await expect(async () => call()).rejects.toEqual(failure('INVALID_ARGUMENT', ''));
});

test('abs takes plain values, as other functions do', () => {
  expect(haft.abs(-2).item()).toBe(2);
});
