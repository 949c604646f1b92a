// Finds the kernels that the corpus needs without running any, so that they can be compiled in batches.

import { hasKernelFor, type KernelSource, PRELUDE, planProgram } from '@haft/backend-cuda/internal';
import { referenceDevice } from '@haft/compiler/internal';
import { createContext } from 'haft';
import { corpusProblems } from '../../../haft/test/support/corpus.js';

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

export function surveyCorpus(ops: string[], modes: string[]): Promise<KernelSource[]> {
  return survey(async (device) => {
    // The reference device counts these buffers itself.
    const context = createContext({ device: { ...device, memory: () => ({ tensors: 0, bytes: 0 }) } });
    for (const op of ops) await corpusProblems(op, { context, modes });
  });
}

export function inBatches(kernels: KernelSource[]): KernelSource[][] {
  const count = Math.ceil(kernels.length / KERNELS_PER_BATCH);
  return Array.from({ length: count }, (_, i) => kernels.slice(i * KERNELS_PER_BATCH, (i + 1) * KERNELS_PER_BATCH));
}

export function sourceOfBatch(kernels: KernelSource[]): string {
  return PRELUDE + kernels.map(({ code }) => code).join('');
}
