import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cuda } from '@haft/backend-cuda';
import { fallbackCount } from '@haft/compiler/internal';
import { conv2d, createContext, ones, rawOp, StatusError, tensor } from 'haft';
import { describe, expect, test, vi } from 'vitest';
import { cpuDevice } from '../../backend-cpu/dist/index.js';
import { failureOf } from './support/programs.js';
import { callsDuring, LIBRARIES, testDriverFolder, useLibraries, withEnvironment } from './support/test-driver.js';

const scratch = useLibraries();

/** A new folder with the test driver under each of these paths. */
function layout(name: string, paths: string[]): string {
  const root = join(scratch, name);
  mkdirSync(root);
  for (const path of paths) {
    mkdirSync(join(root, path, '..'), { recursive: true });
    symlinkSync(join(testDriverFolder(), 'driver.so'), join(root, path));
  }
  return root;
}

const without = (name: string) => LIBRARIES.filter((library) => !library.includes(name));

function square(device): number[] {
  const x = tensor(
    [
      [1, 2],
      [3, 4],
    ],
    { context: createContext({ device }) },
  );
  return [...x.matmul(x).neg().dataSync()];
}

describe('cuda() throws UNAVAILABLE, and says what it looked for,', () => {
  const failureWith = (variables) => {
    const failure = withEnvironment(variables, () => failureOf(cuda));
    expect(failure).toBeInstanceOf(StatusError);
    expect(failure.code).toBe('UNAVAILABLE');
    return failure.message;
  };

  test('without a driver or a GPU', () => {
    const folder = layout('empty', []);
    // The second variable hides the GPUs of a machine that has some.
    const message = failureWith({ HAFT_CUDA_PATH: folder, CUDA_VISIBLE_DEVICES: '-1', TEST_DRIVER_GPUS: '0' });
    expect(message).toContain(`Looked for libcuda.so.1 in: ${folder}, the system's library path`);
  });

  test.each([
    [{ TEST_DRIVER_GPUS: '0' }, 'but cuInit failed: CUDA_ERROR_NO_DEVICE'],
    [{ TEST_DRIVER_VERSION: '11080' }, 'but it is for CUDA 11'],
    [{ TEST_DRIVER_ARCHITECTURE: '61' }, 'but it does not compile for sm_61'],
    [{ TEST_DRIVER_VERSION: '12040' }, 'Looked for libnvrtc.so.12 in'],
  ])('with %o', (variables, reason) => {
    expect(failureWith({ ...variables, CUDA_VISIBLE_DEVICES: '-1' })).toContain(reason);
  });

  test.each([
    ['nvrtc', 'pip install nvidia-cuda-nvrtc'],
    ['cublas', 'pip install nvidia-cublas'],
  ])('without %s', (name, advice) => {
    const folder = layout(`no-${name}`, without(name));
    const message = failureWith({ HAFT_CUDA_PATH: folder });
    expect(message).toContain(`Looked for lib${name}.so.13 or lib${name}.so.12 in: ${folder}.`);
    expect(message).toContain(advice);
  });

  test('when a library is damaged', () => {
    const folder = layout('damaged', without('nvrtc'));
    writeFileSync(join(folder, 'libnvrtc.so.13'), 'not a library');
    expect(failureWith({ HAFT_CUDA_PATH: folder })).toContain(`Found ${folder}/libnvrtc.so.13, but`);
  });
});

const SITE = 'lib/python3.12/site-packages/nvidia';

test.each([
  ['a toolkit of CUDA 12', ['lib64/libnvrtc.so.12', 'lib64/libcublas.so.12']],
  ['a conda environment', ['lib/libnvrtc.so.13', 'lib/libcublas.so.13']],
  ['pip’s CUDA 12', [`${SITE}/cuda_nvrtc/lib/libnvrtc.so.12`, `${SITE}/cublas/lib/libcublas.so.12`]],
  ['pip’s CUDA 13', [`${SITE}/cu13/lib/libnvrtc.so.13`, `${SITE}/cu13/lib/libcublas.so.13`]],
])('libraries are found in %s', (name, paths) => {
  const root = layout(name, ['libcuda.so.1', ...paths]);
  expect(square(withEnvironment({ HAFT_CUDA_PATH: root }, cuda))).toEqual([-7, -10, -15, -22]);
});

test.each([
  [1, 'the options must be an object like { index: 1 }, not 1'],
  [{ device: 1 }, "an option must be index, memoryLimit or tf32, not 'device'"],
  [{ index: -1 }, 'index must be a whole number from 0, not -1'],
  [{ index: 2 }, 'there is no GPU with index 2. The driver shows 0 (Test driver 0'],
  [{ memoryLimit: '1GB' }, "memoryLimit must be a number of bytes, not '1GB'"],
  [{ tf32: 1 }, 'tf32 must be true or false, not 1'],
])('cuda(%o) is refused', (options, reason) => {
  const failure = failureOf(() => cuda(options));
  expect(failure).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(reason) });
});

test('two GPUs work in turn on one thread, and tensors move between them only when asked', () => {
  const devices = [cuda(), cuda({ index: 1 })];
  const [a, b] = devices.map((device) => tensor([1, 2], { context: createContext({ device }) }));
  expect(devices.map(({ info }) => info.computeCapability)).toEqual(['9.0', '8.0']);
  expect([a.device, b.device]).toEqual([0, 1].map((id) => `/job:localhost/replica:0/task:0/device:GPU:${id}`));
  const [doubled, squared] = [a.add(a), b.mul(b)];
  expect(() => doubled.add(squared)).toThrow(StatusError);
  expect([...doubled.add(squared.to(a.context)).dataSync()]).toEqual([3, 8]);
});

test('a GPU that is newer than the compiler gets PTX', () => {
  const device = withEnvironment({ TEST_DRIVER_ARCHITECTURE: '120' }, cuda);
  expect(callsDuring(scratch, () => expect(square(device)).toEqual([-7, -10, -15, -22]))).toContain('nvrtcGetPTX');
});

test('without cuDNN, convolutions run on the cpu device after one warning', () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const compile = vi.spyOn(cpuDevice(), 'compile');
  withEnvironment({ HAFT_CUDA_PATH: layout('no-cudnn', without('cudnn')) }, () => {
    const context = createContext({ device: cuda() });
    const before = fallbackCount();
    for (const size of [2, 3]) {
      const y = conv2d(ones([1, size, size, 1], { context }), ones([size, size, 1, 1], { context }));
      expect([y.item(), y.device]).toEqual([size * size, context.deviceName]);
    }
    expect([fallbackCount() - before, compile.mock.calls.length]).toEqual([2, 2]);
  });
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/run on the CPU.*libcudnn\.so\.9.*pip install/)]]);
  vi.restoreAllMocks();
});

test('a factorisation runs on the cpu device, without a warning', () => {
  const context = createContext({ device: cuda() });
  const [lower] = rawOp('Cholesky', [
    tensor(
      [
        [4, 2],
        [2, 10],
      ],
      { context },
    ),
  ]);
  expect([...lower.dataSync()]).toEqual([2, 0, 1, 3]);
});

describe('compiled kernels', () => {
  const compilesIn = (folder, variables = {}, options = {}) => {
    const device = withEnvironment({ HAFT_CUDA_CACHE: folder, ...variables }, () => cuda(options));
    const calls = callsDuring(scratch, () => expect(square(device)).toEqual([-7, -10, -15, -22]));
    return calls.filter((call) => call === 'nvrtcCompileProgram').length;
  };

  test('are kept on disk, for each architecture and compiler', () => {
    const folder = join(scratch, 'kept');
    const newer = { TEST_DRIVER_VERSION: '14000' };
    const counts = [[], [], [{}, { index: 1 }], [newer], [newer]].map((args) => compilesIn(folder, ...args));
    expect(counts).toEqual([1, 0, 1, 1, 0]);
    expect(readdirSync(folder)).toEqual(new Array(3).fill(expect.stringMatching(/^[0-9a-f]{64}$/)));
  });

  test('are compiled again if their file is damaged', () => {
    const folder = join(scratch, 'cut');
    compilesIn(folder);
    const file = join(folder, readdirSync(folder)[0]);
    writeFileSync(file, readFileSync(file).subarray(0, -10));
    expect([compilesIn(folder), compilesIn(folder)]).toEqual([1, 0]);
  });

  test('work where the cache cannot be written', () => {
    writeFileSync(join(scratch, 'a-file'), '');
    expect(compilesIn(join(scratch, 'a-file', 'cache'))).toBe(1);
  });
});
