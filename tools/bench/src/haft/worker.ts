// Haft's side of the protocol in ../worker.ts.

import { fallbackCount } from '@haft/compiler/internal';
import { exitWith, Failure } from '@haft/scripts/failure';
import { createContext, setDefaultContext } from 'haft';
import { modelFolder } from '../models.js';
import { serve } from '../serve.js';
import { isWorkloadName, type WorkloadName } from '../workloads.js';
import { chain } from './chain.js';
import { dispatch } from './dispatch.js';
import { gpt } from './gpt.js';
import { matmul } from './matmul.js';
import { savedModel } from './saved-model.js';
import { cnn, mlp } from './training.js';
import type { Workload } from './workload.js';

const IMPLEMENTATIONS: Record<WorkloadName, () => Workload | Promise<Workload>> = {
  dispatch,
  matmul,
  chain,
  mlp,
  cnn,
  gpt,
  resnet50: () => savedModel(modelFolder('resnet50')),
  mobilenet_v2: () => savedModel(modelFolder('mobilenet_v2')),
  bert: () => savedModel(modelFolder('bert')),
};

async function main(): Promise<number> {
  const name = process.argv[2];
  if (!isWorkloadName(name)) throw new Failure(`There is no workload named "${name}".`);

  // Asking for the device by name throws if the addon does not load, where the default would carry on without it.
  setDefaultContext(createContext({ device: 'cpu' }));
  const fallbacksBefore = fallbackCount();
  function expectNoFallback(): void {
    const fallbacks = fallbackCount() - fallbacksBefore;
    if (fallbacks > 0) throw new Failure(`${name} fell back to the reference device ${fallbacks} times.`);
  }

  const { check, run } = await IMPLEMENTATIONS[name]();
  check();
  await serve(`Haft on Node ${process.versions.node}`, run, expectNoFallback);
  return 0;
}

await exitWith(main);
