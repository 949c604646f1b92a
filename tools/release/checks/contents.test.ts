// What is in the tarballs.

import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { readTarballs } from '../../scripts/src/release/tarballs.mjs';
import { ROOT } from '../../scripts/src/support/paths.mjs';
import { PLATFORM_PACKAGE, run } from '../support/project.js';
import { tools } from '../support/tools.js';

const cwd = inject('scratch');
const packages = await Promise.all(
  (await readTarballs(inject('tarballs'))).map(async ({ path, manifest }) => {
    const folder = join(cwd, basename(path, '.tgz'));
    mkdirSync(folder);
    await run(['tar', '-xzf', path, '--strip-components=1'], { cwd: folder });
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
    const binaries = files.filter((file) => /\.(node|so[.\d]*)$/.test(file));
    return { name: manifest.name, manifest, path, folder, files, binaries };
  }),
);
const [platform] = packages.filter(({ name }) => name === PLATFORM_PACKAGE);

describe.each(packages)('$name', ({ manifest, path, files }) => {
  test('has a README and a licence, and nothing that runs at install', () => {
    expect(files).toEqual(expect.arrayContaining(['README.md', 'LICENSE']));
    expect(files.filter((file) => /binding\.gyp|tsbuildinfo/.test(file))).toEqual([]);
    expect(JSON.stringify(manifest)).not.toMatch(/"(pre|post)?install":|workspace:/);
  });

  test('is clean under publint', async () => {
    const { stdout } = await run([await tools.publint(), 'run', path, '--strict'], { cwd });
    expect(stdout).toContain('All good');
  });
});

test.each(packages.filter((each) => each !== platform))(
  '$name is clean under are-the-types-wrong',
  async ({ path }) => {
    // That rule is about Nodes that cannot require an ES module, which `engines` leaves out.
    const flags = ['--ignore-rules', 'cjs-resolves-to-esm', '--no-definitely-typed'];
    const { stdout } = await run([await tools.attw(), path, ...flags], { cwd });
    expect(stdout).not.toContain('does not contain types');
  },
);

test('only the platform package and the opt-in ones hold binaries', () => {
  const names = packages.filter(({ binaries }) => binaries.length > 0).map(({ name }) => name);
  expect(names.sort()).toEqual([PLATFORM_PACKAGE, '@haft/backend-cuda', '@haft/c-api', '@haft/distributed']);
});

test('the platform package has the licence of each library, which the addon finds beside itself', async () => {
  for (const library of platform.binaries.filter((file) => file.startsWith('lib'))) {
    expect(platform.files).toContainEqual(expect.stringMatching(`^licenses/${library.split('.')[0]}/.`));
  }
  for (const module of ['haft_cpu.node', 'haft_onednn.so']) {
    const { stdout } = await run(['readelf', '--dynamic', module], { cwd: platform.folder });
    expect(stdout.match(/Library r\w*path: .*/g)).toEqual(['Library rpath: [$ORIGIN]']);
  }
});

test('the binaries need the glibc and libstdc++ that the manual gives', async () => {
  const binaries = packages.flatMap(({ folder, binaries }) => binaries.map((file) => join(folder, file)));
  const { stdout } = await run(['readelf', '--version-info', '--wide', ...binaries], { cwd });
  const newest = (library: string) =>
    [...stdout.matchAll(new RegExp(`Name: ${library}_([\\d.]+) `, 'g'))]
      .map(([, version]) => version)
      .sort(new Intl.Collator('en', { numeric: true }).compare)
      .at(-1);
  const page = (path: string) => readFileSync(join(ROOT, path), 'utf8');
  expect(page('README.md')).toContain(`glibc ${newest('GLIBC')}`);
  expect(page('docs/install.md')).toContain(`glibc ${newest('GLIBC')}`);
  expect(page('docs/install.md')).toContain(`GLIBCXX_${newest('GLIBCXX')}`);
});
