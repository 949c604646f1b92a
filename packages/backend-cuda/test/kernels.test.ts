import { cuda } from '@haft/backend-cuda';
import { planProgram, StreamDevice } from '@haft/backend-cuda/internal';
import { optimize, ProgramBuilder, referenceDevice } from '@haft/compiler/internal';
import { beforeAll, describe, expect, test } from 'vitest';
import { expectClose, runOn } from '../../backend-cpu/test/harness.js';
import { ARCHITECTURES, cubinCompiler, expectToCompile } from './support/compile-check.js';
import { KERNEL_CASES } from './support/kernel-cases.js';
import { precompile } from './support/precompile.js';
import { distinct, kernelsOf } from './support/survey.js';
import { IS_ON_GPU, strictly, useLibraries } from './support/test-driver.js';

const scratch = useLibraries();
const WIDE = { wideIndicesFrom: 0 };
const target = { architecture: 90, prepareConvolution: () => ({ id: 0, workspaceBytes: 0 }) };
const cases = KERNEL_CASES.map((each) => ({ ...each, optimized: optimize(each.program) }));
const kernels = distinct(cases.flatMap(({ optimized }) => [...kernelsOf(optimized), ...kernelsOf(optimized, WIDE)]));
const devices = strictly(() => [cuda(), new StreamDevice({ index: 0, memoryLimit: Infinity, tf32: false }, WIDE)]);

function namesOf({ commands }): string[] {
  return commands.map(({ kind, kernel }) => kernel?.family ?? kind);
}

describe('with 32-bit and with 64-bit indices, the reference device agrees on', () => {
  beforeAll(() => {
    for (const device of devices) precompile(device, kernels);
  }, 600_000);

  test.each(cases)('$name', ({ program, optimized, inputs, tolerance, reaches }) => {
    const expected = runOn(referenceDevice, program, inputs);
    for (const device of devices) {
      for (const [index, actual] of runOn(device, optimized, inputs).entries()) {
        expectClose(actual, expected[index], tolerance);
      }
    }
    if (reaches !== undefined) expect(namesOf(planProgram(optimized, target))).toContain(reaches);
  });
});

test.each(['a masked softmax over 700', 'a layer norm over 256, with its mean'])('%s is one kernel', (name) => {
  expect(namesOf(planProgram(cases.find((each) => each.name === name).optimized, target))).toEqual(['rows']);
});

test('half floats reach cuBLAS as they are, on a GPU that has them', () => {
  const { optimized } = cases.find(({ name }) => name === 'products of bfloat16');
  const dtypesOn = (architecture) =>
    planProgram(optimized, { ...target, architecture })
      .commands.filter(({ kind }) => kind === 'product')
      .flatMap(({ pointers }) => pointers.slice(0, 3).map(({ dtype }) => dtype));
  expect(dtypesOn(80)).toEqual(new Array(12).fill('bfloat16'));
  expect(dtypesOn(75)).toEqual(new Array(12).fill('float32'));
});

test('one kernel serves every size, until indices need 64 bits', () => {
  const [small, large, huge] = [2 ** 12, 2 ** 28, 2 ** 33].map((count) => {
    const p = new ProgramBuilder();
    return planProgram(p.finish([p.exp(p.input({ dtype: 'float32', shape: [count] }))]), target).commands[0];
  });
  expect(large.kernel).toEqual(small.kernel);
  expect(small.kernel.code).toContain('typedef int Index');
  expect(huge.kernel.code).toContain('typedef long long Index');
  expect(huge.blocks * huge.blockSize * 4).toBe(2 ** 33);
});

const compiler = IS_ON_GPU ? undefined : await cubinCompiler(scratch);

test.runIf(compiler).each(ARCHITECTURES)(
  'where NVRTC or nvcc is present, these kernels compile for %s',
  (target) => expectToCompile(compiler, kernels, target),
  1_200_000,
);
