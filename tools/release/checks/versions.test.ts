// Releases a copy of the workspace, then changes one backend and releases again.

import { appendFileSync, cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { packWorkspace } from '../../scripts/src/release/pack.mjs';
import { installedBinary, ROOT } from '../../scripts/src/support/paths.mjs';
import { readWorkspace } from '../../scripts/src/support/workspace.mjs';
import { PLATFORM_PACKAGE, Project, run } from '../support/project.js';
import { Registry } from '../support/registry.js';

const root = mkdtempSync(join(inject('scratch'), 'workspace-'));
const registry = new Registry(inject('scratch'));
afterAll(() => registry.stop());

/** Does what the release workflow does, and gives the names of the packages that were published. */
async function release(): Promise<string[]> {
  await run([installedBinary('changeset'), 'version'], { cwd: root });
  const tarballs = mkdtempSync(join(inject('scratch'), 'tarballs-'));
  await packWorkspace(tarballs, root);
  return (await registry.publish(tarballs)).map((id) => id.replace(/@[\d.]+$/, '')).sort();
}

/** Changes the built code, which spares a build. */
function changeCpuBackend(bump: 'patch' | 'major'): void {
  appendFileSync(join(root, 'packages/backend-cpu/dist/internal.js'), `\nconsole.log('${bump} change');\n`);
  writeFileSync(join(root, '.changeset', 'change.md'), `---\n'@haft/backend-cpu': ${bump}\n---\n\nPrint a line.\n`);
}

async function outputOfNewInstall(): Promise<string> {
  const project = new Project(registry.url);
  await project.run('npm', 'install', 'haft');
  const { stdout, stderr } = await project.run('node', '-p', "require('haft').tensor([1, 2]).sum().item()");
  return stdout + stderr;
}

beforeAll(async () => {
  // The links between packages are relative, so they lead to the copies.
  const filter = (path: string) => !/^packages\/[^/]+\/(build|native|src|test)$/.test(relative(ROOT, path));
  for (const name of ['package.json', 'pnpm-workspace.yaml', 'LICENSE', '.changeset', 'packages']) {
    cpSync(join(ROOT, name), join(root, name), { recursive: true, verbatimSymlinks: true, filter });
  }
  // Changesets looks for each changeset's commit.
  await run(['git', 'init', '--quiet'], { cwd: root });
  await registry.start();
});

// Each test goes on from the one before.

test('the first release publishes every package', async () => {
  const names = readWorkspace(root).map(({ manifest }) => manifest.name);
  expect(await release()).toEqual([...names, PLATFORM_PACKAGE].sort());
  expect(await outputOfNewInstall()).toBe('3\n');
});

test('a fix moves only the backend and its binaries, and the haft that was published gets it', async () => {
  changeCpuBackend('patch');
  expect(await release()).toEqual(['@haft/backend-cpu', PLATFORM_PACKAGE]);
  expect(await registry.versions('haft')).toHaveLength(1);
  expect(await outputOfNewInstall()).toBe('patch change\n3\n');
});

test('a breaking change also moves the two packages whose range it leaves', async () => {
  changeCpuBackend('major');
  expect(await release()).toEqual(['@haft/backend-cpu', PLATFORM_PACKAGE, '@haft/c-api', 'haft']);
  expect(await registry.versions('@haft/tensor')).toHaveLength(1);
  expect(await outputOfNewInstall()).toBe('patch change\nmajor change\n3\n');
});
