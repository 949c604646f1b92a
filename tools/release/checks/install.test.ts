// Each way of installing `haft` into an empty folder, followed by what a new user does first.

import { mkdtempSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, inject, test } from 'vitest';
import { installedBinary, ROOT } from '../../scripts/src/support/paths.mjs';
import { Project, projectWith, run, tarballsIn } from '../support/project.js';
import { required, tools } from '../support/tools.js';

async function npmWithTarballs(folder: string): Promise<Project> {
  const project = new Project(inject('withoutHaft'));
  await project.run('npm', 'install', ...tarballsIn(folder));
  return project;
}

const WAYS: Record<string, () => Promise<Project>> = {
  'npm, from the registry': () => projectWith('haft'),
  'npm, from the tarballs': () => npmWithTarballs(inject('tarballs')),
  'pnpm, from the registry': async () => {
    const project = new Project(inject('withHaft'));
    await project.run('pnpm', 'add', 'haft');
    return project;
  },
  'pnpm, from the tarballs': async () => {
    const project = new Project(inject('withoutHaft'));
    project.write('pnpm-workspace.yaml', readFileSync(join(inject('tarballs'), 'overrides.yaml'), 'utf8'));
    await project.run('pnpm', 'add', 'haft');
    return project;
  },
  'npm, from a plain `pnpm pack` of each package': async () => {
    const folder = mkdtempSync(join(inject('scratch'), 'packed-'));
    await run(['pnpm', '--filter', './packages/*', 'pack', '--pack-destination', folder], { cwd: ROOT });
    return npmWithTarballs(folder);
  },
  'npm, from the last commit in git': async () => {
    // It builds from source, so it has this machine's compiler and registry.
    const project = new Project(inject('withoutHaft'));
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name !== 'INIT_CWD'));
    await run(['npm', 'install', `git+file://${ROOT}`], { cwd: project.folder, env });
    return project;
  },
};

async function expectNativeTraining(project: Project, node: string): Promise<void> {
  const { stdout, stderr } = await project.runHidden(node, 'train.mjs');
  const { prediction, device, native } = JSON.parse(stdout);
  expect(stderr).toBe('');
  expect(prediction).toBeCloseTo(2 * 2 - 3 * 5 + 1, 2);
  expect(device).toMatch(/device:CPU:0$/);
  expect(native.length).toBeGreaterThan(3);
  expect(native).toContainEqual(expect.stringContaining('libdnnl'));
  expect([...new Set(native.map(dirname))]).toEqual([expect.stringContaining(join(project.folder, 'node_modules'))]);
}

async function expectTensorFlowsAnswer(project: Project, haft: string[]): Promise<void> {
  const input = 'features=case/run0/in_features.npy';
  const { stdout, stderr } = await project.runHidden(
    ...haft,
    'run',
    'case/model',
    '--input',
    input,
    '--out',
    'results',
  );
  expect({ stdout, stderr }).toEqual({ stdout: expect.stringContaining('logits.npy'), stderr: '' });
  const [found, expected] = ['results/logits.npy', 'case/run0/out_logits.npy'].map((name) => {
    const bytes = readFileSync(join(project.folder, name));
    return [...new Float32Array(Uint8Array.from(bytes.subarray(bytes.indexOf('\n') + 1)).buffer)];
  });
  expect(found).toEqual(expected.map((value) => expect.closeTo(value, 4)));
}

describe.each(Object.keys(WAYS))('%s', (way) => {
  let project: Project;
  beforeAll(async () => {
    project = await WAYS[way]();
    project.addFixture('models/made/keras-mlp', 'case');
  });

  test('trains on the native device, with its own libraries', () => expectNativeTraining(project, 'node'));

  test('`npx haft run` runs a SavedModel', () => expectTensorFlowsAnswer(project, ['npx', '--no', '--', 'haft']));

  test("works on conda-forge's newest Node", async () => {
    const node = await tools.newestNode();
    await expectNativeTraining(project, node);
    const haft = join(project.folder, 'node_modules', 'haft');
    const { bin } = JSON.parse(readFileSync(join(haft, 'package.json'), 'utf8'));
    await expectTensorFlowsAnswer(project, [node, join(haft, bin.haft)]);
  });

  test('can be required, and has the device kit', async () => {
    const script =
      "console.log(require('haft').tensor([1, 2]).sum().item(), typeof require('haft/device-kit').checkDevice)";
    expect(await project.runHidden('node', '--input-type=commonjs', '-e', script)).toEqual({
      stdout: '3 function\n',
      stderr: '',
    });
  });

  test("has types that check, without Node's", async () => {
    const compilerOptions = { strict: true, noEmit: true, target: 'ES2022', module: 'NodeNext', types: [] };
    project.write('tsconfig.json', JSON.stringify({ compilerOptions, files: ['typed.mts'] }));
    expect(await run([installedBinary('tsc')], { cwd: project.folder })).toEqual({ stdout: '', stderr: '' });
  });

  test('takes less than 80 MB', async () => {
    const { stdout } = await project.run(required('du'), '--summarize', '--block-size=1', 'node_modules');
    expect(Number.parseInt(stdout, 10)).toBeLessThan(80e6);
  });
});

test('the checks cannot see the checkout, or a compiler', async () => {
  const project = new Project(inject('withoutHaft'));
  const { stdout } = await project.runHidden('node', '-p', 'fs.readdirSync(process.argv[1]).length', ROOT);
  expect(stdout).toBe('0\n');
  await expect(project.runHidden('c++', '--version')).rejects.toThrow('No such file');
});
