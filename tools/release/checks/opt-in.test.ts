// The packages that come only when asked for. Each installs with no compiler, and its native part runs.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { testDriverFolder } from '../../../packages/backend-cuda/test/support/test-driver.js';
import { localMpirun } from '../../scripts/src/support/open-mpi.mjs';
import { ROOT } from '../../scripts/src/support/paths.mjs';
import { type Project, projectWith, run } from '../support/project.js';

let project: Project;
beforeAll(async () => {
  project = await projectWith('haft', '@haft/backend-cuda', '@haft/backend-mlir', '@haft/distributed', '@haft/c-api');
});

test('they share the packages that haft brought', async () => {
  const installed = await project.installed();
  expect(installed).toEqual([...new Set(installed)]);
});

test('@haft/backend-cuda computes on the test driver', async () => {
  project.write(
    'cuda.mjs',
    `import { cuda } from '@haft/backend-cuda';
    import { createContext, tensor } from 'haft';
    const doubled = tensor([1, 2, 3], { context: createContext({ device: cuda() }) }).mul(2);
    console.log(doubled.device.split('device:')[1], (await doubled.toArray()).join());`,
  );
  const env = { ...process.env, HAFT_CUDA_PATH: testDriverFolder(), HAFT_CUDA_CACHE: project.env.HOME };
  expect((await run(['node', 'cuda.mjs'], { cwd: project.folder, env })).stdout).toBe('GPU:0 2,4,6\n');
});

test('@haft/backend-mlir lets the command line export StableHLO', async () => {
  project.addFixture('models/made/keras-mlp/model', 'model');
  const { stdout } = await project.runHidden(
    'npx',
    '--no',
    '--',
    'haft',
    'export',
    'model',
    '--stablehlo',
    '--shape',
    'features=1,13',
  );
  expect(stdout).toContain('stablehlo.dot_general');
});

test('@haft/distributed sums over two ranks', async () => {
  project.write(
    'ranks.mjs',
    `import { init } from '@haft/distributed';
    import { tensor } from 'haft';
    const world = await init();
    const sum = await world.allReduce(tensor(world.rank + 10), { op: 'sum' });
    console.log(String(sum.item()));`,
  );
  const { program, args, env } = await localMpirun();
  const command = [program, ...args, '-n', '2', process.execPath, 'ranks.mjs'];
  expect((await run(command, { cwd: project.folder, env: { ...process.env, ...env } })).stdout).toBe('21\n21\n');
});

test('@haft/c-api runs a C program as TensorFlow does', async () => {
  const client = join(ROOT, 'fixtures', 'c-clients', 'basics');
  const flags = (await project.run('npx', '--no', '--', 'haft-config', '--cflags', '--libs')).stdout.trim().split(' ');
  await run(['cc', `${client}.c`, ...flags, '-o', 'basics'], { cwd: project.folder });
  expect(await project.runHidden('./basics')).toEqual({
    stdout: readFileSync(`${client}.expected`, 'utf8'),
    stderr: '',
  });
});
