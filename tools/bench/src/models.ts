// The full-size SavedModels, which are too large to commit. TensorFlow writes them into the user's cache at first use.

import { basename, dirname, join } from 'node:path';
import { Failure } from '@haft/scripts/failure';
import { ROOT, USER_CACHE } from '@haft/scripts/paths';
import { runStep } from '@haft/scripts/programs';
import { pythonWith } from '@haft/scripts/pythons';
import { makeOnce } from './cache.js';
import type { WorkloadName } from './workloads.js';

/** Each workload's name in the generator. */
const MODELS = { resnet50: 'resnet50', mobilenet_v2: 'mobilenet-v2', bert: 'bert-6x384' } as const;

type ModelName = keyof typeof MODELS;

export function isModel(workload: WorkloadName): workload is ModelName {
  return Object.hasOwn(MODELS, workload);
}

export function modelFolder(workload: ModelName): string {
  return join(USER_CACHE, 'models', MODELS[workload]);
}

async function generate(folder: string): Promise<void> {
  const name = basename(folder);
  const cwd = join(ROOT, 'fixtures/models/generator');
  const args = ['-B', 'benchmarks.py', dirname(folder), name];
  await runStep(`Writing ${name} with TensorFlow`, await pythonWith('tensorflow'), args, { cwd });
}

/** Makes sure that the workload's model, if it has one, is there. If it cannot be, gives a notice that says why. */
export async function prepareModel(workload: WorkloadName): Promise<string | undefined> {
  if (!isModel(workload)) return undefined;
  try {
    await makeOnce(modelFolder(workload), generate);
    return undefined;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return `${workload} is missing.\n${error.message}`;
  }
}
