// Compiles kernels with NVIDIA's own compiler, and remembers on disk which have passed.

import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { COMPILER_OPTIONS, type KernelSource } from '@haft/backend-cuda/internal';
import { expect } from 'vitest';
import { findProgram } from '../../../../tools/scripts/src/support/programs.mjs';
import { inBatches, sourceOfBatch } from './survey.js';
import { hashOf, TEST_CACHE } from './test-driver.js';
import { realCompiler } from './toolkits.js';

export const ARCHITECTURES = ['sm_80', 'sm_90'];

export interface CubinCompiler {
  readonly name: string;
  compile(source: string, architecture: string): Uint8Array | Promise<Uint8Array>;
}

/** NVRTC, or else nvcc, or else undefined. */
export async function cubinCompiler(scratch: string): Promise<CubinCompiler | undefined> {
  const nvrtc = await realCompiler();
  if (nvrtc !== undefined) {
    return {
      name: `NVRTC ${nvrtc.version}`,
      async compile(source, target) {
        const [cubin] = await nvrtc.compileInBackground(
          [source],
          [`--gpu-architecture=${target}`, ...COMPILER_OPTIONS],
        );
        return cubin;
      },
    };
  }
  const nvcc = findProgram(['nvcc']);
  if (nvcc === undefined) return undefined;
  return {
    name: execFileSync(nvcc, ['--version'], { encoding: 'utf8' }),
    compile(source, target) {
      const [input, output] = [join(scratch, 'kernels.cu'), join(scratch, 'kernels.cubin')];
      writeFileSync(input, source);
      execFileSync(nvcc, ['--cubin', `--gpu-architecture=${target}`, ...COMPILER_OPTIONS, input, '-o', output]);
      return readFileSync(output);
    },
  };
}

export async function expectToCompile(compiler: CubinCompiler, kernels: KernelSource[], architecture: string) {
  const record = join(TEST_CACHE, `compiled-${hashOf(compiler.name, architecture, ...COMPILER_OPTIONS)}.txt`);
  const passed = new Set(existsSync(record) ? readFileSync(record, 'utf8').split('\n') : []);
  mkdirSync(TEST_CACHE, { recursive: true });
  const compileBatch = async (batch: KernelSource[]) => {
    const cubin = Buffer.from(await compiler.compile(sourceOfBatch(batch), architecture));
    expect(cubin.toString('latin1', 1, 4)).toBe('ELF');
    expect(batch.filter(({ name }) => !cubin.includes(`.text.${name}`))).toEqual([]);
    appendFileSync(record, batch.map(({ name }) => `${name}\n`).join(''));
  };
  await Promise.all(inBatches(kernels.filter(({ name }) => !passed.has(name))).map(compileBatch));
}
