// Finds the kernels that the corpus needs without running any, so that they can be compiled in batches.

import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasKernelFor, type KernelSource, PRELUDE, planProgram } from '@haft/backend-cuda/internal';
import { referenceDevice } from '@haft/compiler/internal';
import { createContext } from 'haft';
import { ROOT } from '../../../../tools/scripts/src/support/paths.mjs';
import { findFiles } from '../../../../tools/scripts/src/support/workspace.mjs';
import { corpusProblems } from '../../../haft/test/support/corpus.js';
import { hashOf, TEST_CACHE } from './test-driver.js';

const KERNELS_PER_BATCH = 100;

/** Like the test driver, its cuDNN refuses float64. */
const target = {
  architecture: 90,
  prepareConvolution: ({ dtype }) => (dtype === 'float64' ? undefined : { id: 0, workspaceBytes: 0 }),
};

export function kernelsOf(program, tuning = {}): KernelSource[] {
  const { commands } = planProgram(program, { ...target, ...tuning });
  return commands.flatMap((command) => (command.kind === 'launch' ? [command.kernel] : []));
}

export function distinct(kernels: KernelSource[]): KernelSource[] {
  return [...new Map(kernels.map((kernel) => [kernel.name, kernel])).values()];
}

/** The kernels that `use` would need, had it been given a GPU. It gets the reference device's answers. */
export async function survey(use: (device) => unknown): Promise<KernelSource[]> {
  const kernels: KernelSource[] = [];
  await use({
    ...referenceDevice,
    supports: hasKernelFor,
    compile(program) {
      kernels.push(...kernelsOf(program));
      return referenceDevice.compile(program);
    },
  });
  return distinct(kernels);
}

/** Changes with any built package, the corpus, or the way in which it is run. */
function hashOfBuild(): string {
  const packages = readdirSync(join(ROOT, 'packages')).map((name) => `packages/${name}/dist`);
  const folders = [
    ...packages,
    'fixtures/conformance/ops',
    'packages/haft/test/support',
    'packages/backend-cuda/test/support',
  ];
  const files = folders.flatMap((folder) => findFiles(join(ROOT, folder), /\.(js|gz)$|^(corpus|survey)\.ts$/));
  return hashOf(...files.map((file) => readFileSync(file)));
}

/** The answer is kept on disk until something that it depends on changes. */
export async function surveyCorpus(ops: string[], modes: string[]): Promise<KernelSource[]> {
  const build = hashOfBuild();
  const file = join(TEST_CACHE, `survey-${hashOf(...ops, ...modes)}.json`);
  const kept = existsSync(file) && JSON.parse(readFileSync(file, 'utf8'));
  if (kept.build === build) return kept.kernels;
  const kernels = await survey(async (device) => {
    // The reference device counts these buffers itself.
    const context = createContext({ device: { ...device, memory: () => ({ tensors: 0, bytes: 0 }) } });
    for (const op of ops) await corpusProblems(op, { context, modes });
  });
  mkdirSync(TEST_CACHE, { recursive: true });
  writeFileSync(`${file}.${process.pid}`, JSON.stringify({ build, kernels }));
  renameSync(`${file}.${process.pid}`, file);
  return kernels;
}

export function inBatches(kernels: KernelSource[]): KernelSource[][] {
  const count = Math.ceil(kernels.length / KERNELS_PER_BATCH);
  return Array.from({ length: count }, (_, i) => kernels.slice(i * KERNELS_PER_BATCH, (i + 1) * KERNELS_PER_BATCH));
}

export function sourceOfBatch(kernels: KernelSource[]): string {
  return PRELUDE + kernels.map(({ code }) => code).join('');
}
