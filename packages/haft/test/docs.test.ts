// Every TypeScript sample in the manual is a whole program, which must type-check and run.

import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';

const root = fileURLToPath(new URL('../../..', import.meta.url));
const run = promisify(execFile);

function pagesIn(folder) {
  const entries = readdirSync(join(root, folder), { withFileTypes: true });
  return entries.map(({ name }) => join(folder, name));
}

const pages = [
  ...pagesIn('.'),
  ...pagesIn('docs'),
  ...[...pagesIn('packages'), ...pagesIn('examples')].flatMap(pagesIn),
].filter((path) => path.endsWith('.md'));

/** A block marked `ts excerpt` shows part of Haft's own source. Each `// prints: TEXT` must appear in the output. */
const samples = pages.flatMap((page) =>
  [...readFileSync(join(root, page), 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, source], index) => ({
    name: `${page.replaceAll('/', '-')}-${index + 1}`,
    source,
  })),
);

const folder = mkdtempSync(join(tmpdir(), 'haft-docs-'));
afterAll(() => rmSync(folder, { recursive: true }));

beforeAll(async () => {
  mkdirSync(join(folder, 'node_modules/@haft'), { recursive: true });
  for (const path of pagesIn('packages')) {
    const { name } = JSON.parse(readFileSync(join(root, path, 'package.json'), 'utf8'));
    symlinkSync(join(root, path), join(folder, 'node_modules', name));
  }
  symlinkSync(join(root, 'node_modules/@types'), join(folder, 'node_modules/@types'));
  symlinkSync(join(root, 'fixtures'), join(folder, 'fixtures'));
  for (const { name, source } of samples) writeFileSync(join(folder, `${name}.mts`), source);
  const compilerOptions = {
    strict: true,
    target: 'ES2022',
    lib: ['ESNext'],
    module: 'NodeNext',
    skipLibCheck: true,
    types: ['node'],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.mts'] }));
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  await run(process.execPath, [tsc, '-p', folder]).catch((error) => Promise.reject(new Error(error.stdout)));
}, 120_000);

test.each(samples)('$name', async ({ name, source }) => {
  const { stdout, stderr } = await run(process.execPath, [`${name}.mjs`], { cwd: folder });
  expect(stderr).toBe('');
  for (const [, text] of source.matchAll(/\/\/ prints: (.*)/g)) expect(stdout).toContain(text);
});

test('excerpts are still in the source', () => {
  const sources = readdirSync(join(root, 'packages'))
    .flatMap((name) =>
      readdirSync(join(root, 'packages', name, 'src'), { recursive: true }).map((path) =>
        join('packages', name, 'src', path),
      ),
    )
    .filter((path) => path.endsWith('.ts'))
    .map((path) => readFileSync(join(root, path), 'utf8'));
  const excerpts = pages.flatMap((page) => [
    ...readFileSync(join(root, page), 'utf8').matchAll(/^```ts excerpt\n(.*?)^```/gms),
  ]);
  expect(excerpts.map(([, text]) => text).filter((text) => !sources.some((source) => source.includes(text)))).toEqual(
    [],
  );
});
