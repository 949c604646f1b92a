// The other tests mean little unless the test driver notices mistakes, and the addon refuses what it must.

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { loadAddon } from '@haft/backend-cuda/internal';
import { afterEach, describe, expect, test } from 'vitest';
import { failureOf } from './support/programs.js';
import { PACKAGE, testDriverFolder, useLibraries } from './support/test-driver.js';

useLibraries();
const { Compiler, Stream } = loadAddon();
const library = join(testDriverFolder(), 'driver.so');
const BYTES = 256;

/** Runs a block of 64 threads on 64 zeros `x`, and on room `y` for as many. */
function runKernel(body: string, blockSize = 64) {
  const source = `extern "C" __global__ void __launch_bounds__(64) probe(int* x, int* y) {
    const int i = threadIdx.x;
    __shared__ int shared[64];
    ${body}
  }`;
  const stream = new Stream(library, 0);
  const id = stream.loadKernel(new Compiler(library).compile([source], ['--gpu-architecture=sm_90'])[0], 'probe');
  const bases = Float64Array.of(stream.allocate(BYTES), stream.allocate(BYTES));
  const pointers = [0, 1].map((base) => [base, 0, BYTES] as const);
  const result = new Int32Array(64);
  stream.upload(bases[0], new Uint8Array(BYTES));
  stream.run(
    stream.addSequence([BYTES, BYTES], [{ kind: 'launch', id, blocks: 1, blockSize, pointers, sizes: [] }]),
    bases,
  );
  stream.download(bases[1], new Uint8Array(result.buffer), false);
  return [...result];
}

describe('the test driver', () => {
  // A new stream clears the fault, which the old one would otherwise report when it is collected.
  afterEach(() => void new Stream(library, 0));

  test('has shared memory, barriers and shuffles', () => {
    const result = runKernel('shared[i] = i; __syncthreads(); y[i] = __shfl_xor_sync(~0u, shared[63 - i], 1);');
    expect(result).toEqual(Array.from({ length: 64 }, (_, i) => 63 - (i ^ 1)));
  });

  test.each([
    ['y[i] = x[i + 1];', 'thread 63 of block 0 goes out of bounds'],
    ['y[i - 1] = 0;', 'thread 0 of block 0 goes out of bounds'],
    ['y[i] = *(long long*)(x + 1);', 'misaligned'],
    ['x[i] = y[i];', 'reads what nothing has written'],
    ['if (i > 0) y[i] = 0;', 'read only what was written'],
    ['y[i / 2] = i;', 'races with another'],
    ['shared[i] = i; y[i] = shared[i ^ 32];', 'reads what nothing has written'],
    ['shared[i] = 0; __syncthreads(); shared[i] = i; y[i] = shared[i ^ 32];', 'races with another'],
    ['if (i == 5) return; y[i] = __shfl_xor_sync(~0u, i, 1);', 'lanes do not all shuffle'],
    ['if (i < 32) __syncthreads(); y[i] = 0;', 'do not all reach a barrier'],
    ['y[i] = undeclared;', 'NVRTC_ERROR_COMPILATION'],
  ])('refuses %s', (body, reason) => {
    expect(() => runKernel(body)).toThrow(reason);
  });

  test('refuses a block beyond its kernel’s bound', () => {
    expect(() => runKernel('y[i] = 0;', 128)).toThrow("a block within the kernel's bound");
  });

  test('runs nothing on a stream until it is waited for', () => {
    const stream = new Stream(library, 0);
    const address = stream.allocate(1);
    stream.upload(address, Uint8Array.of(7));
    expect(() => stream.download(address, new Uint8Array(1), true)).toThrow('read only what was written');
  });
});

test('the addon refuses addresses, sizes and ids that are not its own', () => {
  const stream = new Stream(library, 1);
  const address = stream.allocate(BYTES);
  const whole = [0, 0, BYTES];
  const copy = stream.addSequence([BYTES], [{ kind: 'copy', pointers: [whole, whole] }]);
  stream.openBlas(library);
  const product = { kind: 'product', type: 0, sizes: [1, 8, 8, 9], pointers: [whole, whole, whole, whole] };
  const mistakes = [
    () => stream.upload(address + 1, new Uint8Array(BYTES)),
    () => stream.download(address - 1, new Uint8Array(1), false),
    () => stream.upload(address, [1, 2]),
    () => stream.allocate(Number.NaN),
    () => stream.free([address + 8]),
    () => stream.run(copy, Float64Array.of(address + 8)),
    () => stream.run(copy + 1, Float64Array.of(address)),
    () => stream.waitForMark(1),
    () => stream.addSequence([BYTES - 1], [{ kind: 'copy', pointers: [whole, whole] }]),
    () => stream.addSequence([BYTES], [{ kind: 'launch', id: 0, blocks: 1, blockSize: 1, pointers: [], sizes: [] }]),
    () => stream.addSequence([BYTES], [product]),
  ];
  expect(mistakes.map((mistake) => failureOf(mistake).code)).toEqual(mistakes.map(() => 'INVALID_ARGUMENT'));
});

test('workers and the process end with work in flight, and give back all that they took', async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [join(PACKAGE, 'test/programs/workers.mjs')]);
  expect({ stdout, stderr }).toEqual({ stdout: '54\n54\n54\n', stderr: '' });
});
