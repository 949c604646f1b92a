// A program that has loaded Haft twice, as when two of its dependencies want different versions.

import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as haft from 'haft';
import { afterAll, expect, test } from 'vitest';
import { failure } from '../../formats/test/support/files.js';

const PACKAGES = fileURLToPath(new URL('../..', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'haft-copy-'));
afterAll(() => rmSync(folder, { recursive: true }));

for (const each of readdirSync(PACKAGES).filter((name) => !/c-api|cuda|mlir|distributed/.test(name))) {
  const { name } = JSON.parse(readFileSync(join(PACKAGES, each, 'package.json'), 'utf8'));
  const filter = (path) => !/\.(map|ts|cache)$|\/dist\/native$/.test(path);
  for (const part of ['package.json', 'dist']) {
    cpSync(join(PACKAGES, each, part), join(folder, 'node_modules', name, part), { recursive: true, filter });
  }
}
// Both copies load the same addon file, as they do when they share a platform package.
symlinkSync(join(PACKAGES, 'backend-cpu/dist/native'), join(folder, 'node_modules/@haft/backend-cpu/dist/native'));

const require = createRequire(join(folder, 'main.js'));
const other: typeof haft = require('haft');
const ANOTHER_COPY = failure('INVALID_ARGUMENT', 'of another copy of Haft');

test('each computes on the cpu device, eagerly and off the event loop, and counts its own memory', async () => {
  expect(other.Tensor).not.toBe(haft.Tensor);
  const product = async ({ createContext, ones, scope }) =>
    scope(async () => {
      const x = ones([300, 300], { context: createContext({ mode: 'async', device: 'cpu' }) });
      return x.matmul(x).mean().toArray();
    });
  expect(await Promise.all([haft, other, haft, other].map(product))).toEqual([300, 300, 300, 300]);
  const before = haft.memory();
  using x = other.ones([1000]);
  expect([x.sum().item(), haft.memory()]).toEqual([1000, before]);
});

test('the errors of each are StatusErrors of the other', () => {
  class Subclass extends haft.StatusError {}
  const error = new other.StatusError('ABORTED', 'stop');
  expect(error).toBeInstanceOf(haft.StatusError);
  expect(new Subclass('ABORTED', 'stop')).toBeInstanceOf(other.StatusError);
  expect(new Subclass('ABORTED', 'stop')).toBeInstanceOf(Subclass);
  expect(error).not.toBeInstanceOf(Subclass);
  for (const value of [new Error('stop'), { code: 'ABORTED' }, null])
    expect(value).not.toBeInstanceOf(haft.StatusError);
});

test.each(['eager', 'async'])("a device of the other copy works in %s mode, with its failures' codes", async (mode) => {
  const context = haft.createContext({ mode, device: require('@haft/backend-cpu').cpuDevice() });
  const x = haft.ones([300, 300], { context });
  expect(await x.matmul(x).mean().toArray()).toBe(300);
  const outOfRange = async () => x.gather(x.cast('int32').mul(999).slice(0)).data();
  await expect(outOfRange()).rejects.toEqual(failure('INVALID_ARGUMENT', '999'));
});

test('a tensor crosses as a message', async () => {
  const x = haft.Tensor.fromMessage(await other.tensor([1, 2]).toMessage());
  expect(await x.add(1).toArray()).toEqual([2, 3]);
});

class Holder extends haft.Module {
  inner = new other.Dense(1, 1);
}

const data = { x: haft.ones([1, 1]), y: haft.ones([1, 1]) };
const options = { optimizer: new haft.SGD(), loss: haft.meanSquaredError, quiet: true };

test.each([
  ['an operand', (x) => haft.tensor(1).add(x)],
  ['a raw input', (x) => haft.rawOp('Neg', [x])],
  ['an initial value', (x) => haft.variable(x)],
  ['an argument of jit', (x) => haft.jit((y) => y)(x)],
  ['a result of jit', (x) => haft.jit(() => x)()],
  ['an argument of grad', (x) => haft.grad(() => haft.tensor(1))({ x })],
  ['a value to save', (x) => haft.writeNpy(join(folder, 'x.npy'), x)],
  ['a context', () => haft.tensor(1, { context: other.defaultContext() })],
  ['a context for a custom device', () => haft.loggingDevice({ context: other.defaultContext() })],
  ['a layer within a module', () => new Holder().parameters()],
  ['a model', () => haft.fit(new other.Dense(1, 1), data, options)],
  ['an optimizer', () => haft.fit(new haft.Dense(1, 1), data, { ...options, optimizer: new other.SGD() })],
])('%s from the other copy is refused as such', async (_, use) => {
  await expect(async () => use(other.tensor(2))).rejects.toEqual(ANOTHER_COPY);
});
