import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isInstallInCheckout } from '../src/commands/prepare.mjs';
import { bundledPackages } from '../src/setup/bundle.mjs';
import { checkBuildTools, checkNodeVersion } from '../src/setup/prerequisites.mjs';
import { ROOT } from '../src/support/paths.mjs';
import { runStep } from '../src/support/programs.mjs';
import type { WorkspacePackage } from '../src/support/workspace.mjs';

/** A folder for PATH that holds only these programs. */
function pathWith(...programs: string[]): string {
  const folder = mkdtempSync(join(tmpdir(), 'haft-path-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const program of programs) writeFileSync(join(folder, program), '', { mode: 0o755 });
  return folder;
}

describe('prerequisites', () => {
  test.each(['18.20.8', '20.9.0', '20.18.3', '21.7.3', '22.11.0'])('Node %s is too old', (version) => {
    expect(() => checkNodeVersion(version)).toThrow(`20.19, or 22.12 or later, and this is ${version}`);
  });

  test.each(['20.19.0', '22.12.0', '24.0.0'])('Node %s will do', (version) => {
    expect(() => checkNodeVersion(version)).not.toThrow();
  });

  test.each([
    ['linux', ['make'], 'sudo apt-get install g++ cmake'],
    ['linux', ['dnf', 'cmake', 'ninja'], 'sudo dnf install gcc-c++'],
    ['darwin', ['clang++', 'make'], 'brew install cmake'],
  ] as const)('on %s with only %j, the advice is `%s`', (platform, programs, command) => {
    expect(() => checkBuildTools({ PATH: pathWith(...programs) }, platform)).toThrow(`Type:\n  ${command}`);
  });

  test('CXX chooses the compiler', () => {
    const PATH = pathWith('g++-13', 'cmake', 'make');
    expect(() => checkBuildTools({ PATH, CXX: 'g++-13 -m64' })).not.toThrow();
    expect(() => checkBuildTools({ PATH, CXX: 'g++-14' })).toThrow('CXX names g++-14');
  });
});

describe('a step that fails', () => {
  test('shows its whole log, then the advice', async () => {
    const script = `console.log('first'); console.error('second'); process.exitCode = 1;`;
    const step = runStep('Testing', process.execPath, ['-e', script], { advise: () => 'Try again.' });
    await expect(step).rejects.toThrow(/(first\nsecond|second\nfirst)\n\nTesting failed\. Try again\./);
  });

  test('names a program that does not start', async () => {
    await expect(runStep('Testing', './no-such-program', [])).rejects.toThrow('Could not start ./no-such-program');
  });
});

test('an unknown example lists those that exist, on stderr', () => {
  const args = [join(ROOT, 'tools/scripts/src/main.mjs'), 'example', 'novel'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toMatch(/no example named "novel".*\n {2}mnist /s);
});

describe('the bundle', () => {
  function member(name: string, dependencies: Record<string, string> = {}): WorkspacePackage {
    return { group: 'packages', folder: name, manifest: { name, dependencies } };
  }

  const workspace = [
    member('base', { library: '^1' }),
    member('haft', { middle: 'workspace:^' }),
    member('middle', { base: 'workspace:^' }),
    member('opt-in', { base: 'workspace:^' }),
  ];

  test('holds haft and what it needs, and nothing else', () => {
    const bundled = bundledPackages(workspace, { name: 'haft', dependencies: { library: '^1' } });
    expect(bundled.map(({ folder }) => folder)).toEqual(['haft', 'middle', 'base']);
  });

  test('is refused if npm would not install a library that it needs', () => {
    expect(() => bundledPackages(workspace, { name: 'haft' })).toThrow('base needs library@^1');
  });

  test.each([
    ['npm-cli.js', 'install', tmpdir(), true],
    ['npm-cli.js', 'pack', ROOT, true],
    ['npm-cli.js', 'install', ROOT, false],
    ['pnpm.cjs', 'install', ROOT, false],
  ])('for `%s %s` in %s, is built: %s', (manager, command, folder, isBuilt) => {
    expect(isInstallInCheckout({ npm_execpath: manager, npm_command: command, INIT_CWD: folder })).toBe(!isBuilt);
  });
});
