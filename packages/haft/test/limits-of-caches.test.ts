// The rows of docs/limits.md that cause no failure: past them, work waits or is done again.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { cpuDevice } from '@haft/backend-cpu';
import { createContext, jit, loadGraphDef, scope, tensor, zeros } from 'haft';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../formats/test/support/files.js';
import { compileRegex } from '../../ops/src/host/regex.js';
import { limitOf } from './support/limits.js';
import { alwaysQueuedContext, holdComputeThread } from './support/queues.js';

/** Tells whether the work for a key had to be compiled. */
function compiling(work: (key: number) => unknown) {
  const compile = vi.spyOn(cpuDevice(), 'compileInSteps');
  onTestFinished(() => compile.mockRestore());
  return (key: number) => {
    compile.mockClear();
    scope(() => void work(key));
    return compile.mock.calls.length > 0;
  };
}

function expectTwoGenerations(compiles: (key: number) => boolean, limit: number) {
  for (let key = 1; key <= 2 * limit + 1; key++) expect(compiles(key)).toBe(true);
  expect([limit + 1, limit].map(compiles)).toEqual([false, true]);
}

async function hasRoom(context) {
  const turns = async () => {
    for (let turn = 0; turn < 5; turn++) await setImmediate();
    return false;
  };
  return Promise.race([context.ready().then(() => true), turns()]);
}

test.each([
  { row: 'Ops queued', elements: 1, perOp: 1 },
  // The bytes of an op's input and its output.
  { row: 'Bytes queued', elements: 2 ** 22, perOp: 2 * 4 * 2 ** 22 },
])('$row: the next op waits', async ({ row, elements, perOp }) => {
  const context = alwaysQueuedContext();
  await scope(async () => {
    const x = tensor(new Float32Array(elements), { context });
    using release = holdComputeThread();
    for (let queued = perOp; queued < limitOf(row); queued += perOp) x.exp();
    expect(await hasRoom(context)).toBe(true);
    x.exp();
    expect(await hasRoom(context)).toBe(false);
    release();
    await context.ready();
  });
});

test('a jitted function drops the trace that was used least recently', () => {
  using _warning = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const limit = limitOf('Traces of one');
  using f = jit((key: number) => key);
  for (let key = 0; key < limit; key++) f(key);
  for (const key of [0, limit, 0]) f(key);
  expect(f.traceCount).toBe(limit + 1);
  f(1);
  expect(f.traceCount).toBe(limit + 2);
});

test('a function drops the older half of its compiled shapes', () => {
  using f = jit((x) => x.neg(), { signature: [{ dtype: 'float32', shape: [null] }] });
  const compiles = compiling((size) => f(tensor(new Float32Array(size))));
  expectTwoGenerations(compiles, limitOf('Compiled shapes'));
});

test('a context drops the older half of its compiled ops', () => {
  const context = createContext();
  const compiles = compiling((size) => tensor(new Float32Array(size), { context }).neg());
  expectTwoGenerations(compiles, limitOf('Compiled eager ops'));
});

test('a model drops the fetches that were used least recently', async () => {
  const limit = limitOf('Sets of feeds');
  const path = join(scratch(), 'graph.pbtxt');
  const input = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }';
  const outputs = Array.from({ length: limit + 1 }, (_, key) => `node { name: "y${key}" op: "Neg" input: "x" }`);
  writeFileSync(path, [input, ...outputs].join('\n'));
  using graph = await loadGraphDef(path);
  using x = zeros([2]);
  const compiles = compiling((key) => graph.runSync({ x }, [`y${key}`]));
  for (let key = 0; key < limit; key++) compiles(key);
  expect([0, limit, 0, 1].map(compiles)).toEqual([false, true, false, true]);
});

test('all regular expressions go', () => {
  const first = compileRegex('0');
  for (let key = 1; key < limitOf('Compiled regular'); key++) compileRegex(String(key));
  expect(compileRegex('0')).toBe(first);
  compileRegex('one more');
  expect(compileRegex('0')).not.toBe(first);
});
