// What each choice of packages brings, and what works with only that.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { PLATFORM_PACKAGE, projectWith, run } from '../support/project.js';
import { tools } from '../support/tools.js';

const COMPUTED = {
  device: expect.stringMatching(/device:REFERENCE:0$/),
  product: [
    [7, 10],
    [15, 22],
  ],
  gradient: [
    [2, 4],
    [6, 8],
  ],
  learned: [[1], [2]],
  text: 'craft',
};

test('@haft/core brings nothing else', async () => {
  const project = await projectWith('@haft/core');
  expect(await project.installed()).toEqual(['@haft/core']);
  const script = "new (require('@haft/core').StatusError)('NOT_FOUND', 'gone').code";
  expect((await project.run('node', '-p', script)).stdout).toBe('NOT_FOUND\n');
});

test('haft brings one platform package, and none that is opt-in', async () => {
  const project = await projectWith('haft');
  const installed = await project.installed();
  expect(installed.filter((name) => name.startsWith('@haft/backend-cpu-'))).toEqual([PLATFORM_PACKAGE]);
  expect(installed.filter((name) => /cuda|mlir|distributed|c-api|sharp/.test(name))).toEqual([]);
  expect(readFileSync(join(project.folder, 'package-lock.json'), 'utf8')).not.toContain('hasInstallScript');
  await project.run('npm', 'ci');
});

test('@haft/formats reads a checkpoint with no addon', async () => {
  const project = await projectWith('@haft/formats');
  expect((await project.installed()).filter((name) => name.includes('backend-cpu'))).toEqual([]);
  project.addFixture('models/made/ckpt-v2-object', 'case');
  const key = 'dtypes/float32/.ATTRIBUTES/VARIABLE_VALUE';
  const script = `import { hash } from 'node:crypto';
    import { openCheckpoint } from '@haft/formats';
    const value = await (await openCheckpoint('case/model.ckpt')).read('${key}');
    console.log(hash('sha256', await value.bytes()));`;
  const { stdout } = await project.runHidden('node', '--input-type=module', '-e', script);
  const { tensors } = JSON.parse(readFileSync(join(project.folder, 'case', 'case.json'), 'utf8'));
  expect(stdout.trim()).toBe(tensors[key].sha256);
});

describe('@haft/tensor alone', () => {
  test('brings what the manual lists, and computes on the reference device', async () => {
    const project = await projectWith('@haft/tensor');
    const own = [
      'backend-custom-device',
      'backend-eager',
      'backend-graph',
      'backend-tfrt',
      'compiler',
      'core',
      'ops',
      'tensor',
    ];
    expect(await project.installed()).toEqual(['@bufbuild/protobuf', ...own.map((name) => `@haft/${name}`), 're2js']);
    const { stdout, stderr } = await project.runHidden('node', 'compute.mjs');
    expect(stderr).toBe('');
    expect(JSON.parse(stdout)).toEqual(COMPUTED);
  });

  test('computes in Chromium, once bundled and minified', async () => {
    const { folder, env } = await projectWith('@haft/tensor');
    const bundling = [
      await tools.esbuild(),
      'compute.mjs',
      '--bundle',
      '--minify',
      '--outfile=page.js',
      '--log-level=warning',
    ];
    expect(await run(bundling, { cwd: folder })).toEqual({ stdout: '', stderr: '' });
    const page = join(folder, 'page.html');
    writeFileSync(page, '<meta charset="utf-8"><script defer src="page.js"></script><body></body>');

    const flags = [
      ...['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync'],
      ...['--disable-background-networking', '--disable-component-update', '--host-resolver-rules=MAP * ~NOTFOUND'],
      ...[`--user-data-dir=${env.HOME}/browser`, '--virtual-time-budget=10000', '--dump-dom'],
      // Chromium refuses to start as root otherwise.
      ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
    ];
    const { stdout } = await run([await tools.chromium(), ...flags, pathToFileURL(page).href], { cwd: folder });
    expect(stdout).toContain('<body>{');
    expect(JSON.parse(stdout.split(/<\/?body>/)[1])).toEqual(COMPUTED);
  });
});

describe('where no addon loads, Haft says why and trains on the reference device', () => {
  async function expectFallback(project, reason: RegExp): Promise<void> {
    const { stdout, stderr } = await project.run('node', 'train.mjs');
    expect(JSON.parse(stdout)).toEqual({ prediction: expect.closeTo(-10, 2), device: COMPUTED.device, native: [] });
    expect(stderr.match(/slow reference device/g)).toHaveLength(1);
    expect(stderr).toMatch(reason);
    await expect(project.run('npx', '--no', '--', 'haft', 'doctor')).rejects.toThrow(reason);
  }

  test.each(['--omit=optional', '--os=win32', '--libc=musl'])('after npm install %s', async (flag) => {
    const project = await projectWith('haft', flag);
    await expectFallback(project, new RegExp(`${PLATFORM_PACKAGE} is not installed.*--include=optional`, 's'));
    await project.run('npm', 'install', '--include=optional');
    expect(JSON.parse((await project.run('node', 'train.mjs')).stdout).device).toMatch(/device:CPU:0$/);
  });

  test('when the system cannot load it', async () => {
    const project = await projectWith('haft');
    project.write(`node_modules/${PLATFORM_PACKAGE}/haft_cpu.node`, 'not a library');
    await expectFallback(project, /haft_cpu\.node did not load.*glibc 2\.34/s);
  });
});
