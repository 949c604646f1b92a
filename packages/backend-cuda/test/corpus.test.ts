import { cuda } from '@haft/backend-cuda';
import { createContext } from 'haft';
import { beforeAll, describe, test } from 'vitest';
import { corpusIndex, describeCorpus } from '../../haft/test/support/corpus.js';
import { ARCHITECTURES, cubinCompiler, expectToCompile } from './support/compile-check.js';
import { precompile } from './support/precompile.js';
import { distinct, surveyCorpus } from './support/survey.js';
import { IS_ON_GPU, strictly, useLibraries } from './support/test-driver.js';

const scratch = useLibraries();
const MINUTES = 60_000;
/** The other ways to reach an op give the device the same programs as these. */
const modes = ['eager', 'jit'];
const allOps = Object.keys(corpusIndex);
const ops = IS_ON_GPU ? allOps : allOps.filter((op) => corpusIndex[op].tier === 1);
const device = strictly(cuda);
const compiler = IS_ON_GPU ? undefined : await cubinCompiler(scratch);
let kernels = [];

beforeAll(async () => {
  kernels = await surveyCorpus(ops, modes);
  precompile(device, kernels);
}, 20 * MINUTES);

const settings = [
  { name: 'cuda', context: createContext({ device }), modes },
  { name: 'cuda, queued', context: createContext({ device, mode: 'async' }), modes: ['eager'] },
];
const partlyOnCpu = ops.filter((op) => op.includes('FFT') || corpusIndex[op].family === 'linalg');
const whollyOnGpu = ops.filter((op) => !partlyOnCpu.includes(op));

describeCorpus(whollyOnGpu, settings);
describeCorpus(
  partlyOnCpu,
  settings.map((setting) => ({ ...setting, fallsBack: true })),
);

describe.runIf(compiler)('where NVRTC or nvcc is present', () => {
  beforeAll(async () => {
    const others = allOps.filter((op) => !ops.includes(op));
    kernels = distinct([...kernels, ...(await surveyCorpus(others, modes))]);
  }, 20 * MINUTES);

  test.each(ARCHITECTURES)(
    'every kernel of the corpus compiles for %s',
    (architecture) => expectToCompile(compiler, kernels, architecture),
    20 * MINUTES,
  );
});
