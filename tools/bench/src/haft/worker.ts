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
import { VARIATIONS, type VariationName, type Vary } from './variations.js';
import type { Workload } from './workload.js';

const IMPLEMENTATIONS: Record<WorkloadName, (vary: Vary) => Workload | Promise<Workload>> = {
  dispatch,
  matmul,
  chain,
  mlp,
  cnn,
  gpt,
  resnet50: (vary) => savedModel(modelFolder('resnet50'), vary),
  mobilenet_v2: (vary) => savedModel(modelFolder('mobilenet_v2'), vary),
  bert: (vary) => savedModel(modelFolder('bert'), vary),
};

async function main(): Promise<number> {
  const [name, variation = 'usual'] = process.argv.slice(2);
  if (!isWorkloadName(name)) throw new Failure(`There is no workload named "${name}".`);

  // Asking for the device by name throws if the addon does not load, where the default would carry on without it.
  setDefaultContext(createContext({ device: 'cpu' }));
  const fallbacksBefore = fallbackCount();
  function expectNoFallback(): void {
    const fallbacks = fallbackCount() - fallbacksBefore;
    if (fallbacks > 0) throw new Failure(`${name} fell back to the reference device ${fallbacks} times.`);
  }

  const { check, run } = await IMPLEMENTATIONS[name](VARIATIONS[variation as VariationName]);
  check();
  await serve(`Haft on Node ${process.versions.node}`, run, expectNoFallback);
  return 0;
}

await exitWith(main);
