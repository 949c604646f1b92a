// Behaviour of the whole process: collecting, workers, exiting and loading.

import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { limitOf } from '../../haft/test/support/limits.js';
import { PACKAGE, runNode, scenario } from './scenario.js';

const PRODUCTS = [3, 7, 600];

test('a collection frees dropped buffers, and no others', () => {
  expect(scenario('collect')).toEqual([{ tensors: 11, bytes: 4012 }, { tensors: 1, bytes: 12 }, [1, 1, 1]]);
});

test('workers load the addon in turn and at once, and exit cleanly', () => {
  expect(scenario('workers')).toEqual(new Array(5).fill(PRODUCTS));
});

test('a worker can be terminated in mid-computation', () => {
  expect(scenario('terminateWorker')).toEqual(PRODUCTS);
});

test('the process can exit while a worker computes', () => {
  expect(scenario('exitWhileBusy')).toBe('exiting');
});

test('results do not depend on the thread count', () => {
  const { digest } = scenario('digest', { HAFT_NUM_THREADS: '1' }) as { digest: string };
  for (const threads of [2, 5]) {
    expect(scenario('digest', { HAFT_NUM_THREADS: String(threads) })).toEqual({ threads, digest });
  }
});

test('no more threads are started than the limit', () => {
  const limit = limitOf('Threads of');
  expect(scenario('digest', { HAFT_NUM_THREADS: String(limit + 1) })).toMatchObject({ threads: limit });
});

test('HAFT_MAX_ISA can switch the vector instructions off', () => {
  const isPortable = expect.stringMatching(/^(scalar|emu128)$/i);
  expect(scenario('instructionSet', { HAFT_MAX_ISA: 'portable' })).toEqual([isPortable, PRODUCTS]);
});

test('importing the package loads nothing', () => {
  expect(scenario('loadsLazily')).toEqual([false, 'CPU', true]);
});

test('oneDNN is loaded only when it is needed', () => {
  expect(scenario('loadsOneDnnLazily')).toEqual([PRODUCTS, false, 'string', true]);
});

test('without the module for oneDNN, what needs it fails and the rest still runs', () => {
  const copy = mkdtempSync(join(tmpdir(), 'haft-cpu-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  cpSync(join(PACKAGE, 'dist/native'), copy, { recursive: true, filter: (path) => !/dnn/.test(basename(path)) });
  expect(scenario('withoutOneDnn', { HAFT_CPU_ADDON: join(copy, 'haft_cpu.node') })).toEqual([
    'UNAVAILABLE',
    expect.stringMatching(/install Haft again.*haft_onednn\.so/),
    PRODUCTS,
  ]);
});

test('without its addon, the device says where it looked and what to do', () => {
  const copy = mkdtempSync(join(tmpdir(), 'haft-cpu-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  cpSync(join(PACKAGE, 'dist'), join(copy, 'dist'), { recursive: true, filter: (path) => basename(path) !== 'native' });
  cpSync(join(PACKAGE, 'package.json'), join(copy, 'package.json'));
  symlinkSync(join(PACKAGE, 'node_modules'), join(copy, 'node_modules'));
  const script = 'try { require(process.argv[1]).cpuDevice(); } catch (e) { console.log(e.code, e.message); }';
  expect(runNode(['-e', script, join(copy, 'dist/index.js')], { HAFT_CPU_ADDON: undefined })).toMatch(
    /^UNAVAILABLE .*haft_cpu\.node does not exist.*npm run build/s,
  );
});
