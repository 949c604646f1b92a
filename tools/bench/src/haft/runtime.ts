import { fileURLToPath } from 'node:url';
import type { Form, Runtime } from '../runtime.js';
import type { WorkloadName } from '../workloads.js';
import type { VariationName } from './variations.js';

/** The built file of a program in this folder. */
export function haftScript(name: string): string {
  return fileURLToPath(new URL(`./${name}.js`, import.meta.url));
}

export function haftWith(changes: { variation?: VariationName; env?: NodeJS.ProcessEnv }): Runtime {
  const { variation = 'usual', env } = changes;
  return {
    name: 'Haft',
    forms: (workload: WorkloadName): Form[] => [
      { name: 'cpu', program: process.execPath, args: [haftScript('worker'), workload, variation], env },
    ],
  };
}

export const haft = haftWith({});
