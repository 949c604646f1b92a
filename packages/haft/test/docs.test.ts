// Every TypeScript sample in the manual is a whole program, which must type-check and run.

import { execFile, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { pages, ROOT as root } from './support/pages.js';

const run = promisify(execFile);
const packages = readdirSync(join(root, 'packages')).map((name) => join('packages', name));

/** A block marked `ts excerpt` shows part of Haft's own source. Each `// prints: TEXT` must appear in the output. */
const samples = [...pages].flatMap(([page, text]) =>
  [...text.matchAll(/^```ts\n(.*?)^```/gms)].map(([, source], index) => ({
    name: `${page.replaceAll('/', '-')}-${index + 1}`,
    source,
  })),
);

const folder = mkdtempSync(join(tmpdir(), 'haft-docs-'));
afterAll(() => rmSync(folder, { recursive: true }));

beforeAll(async () => {
  mkdirSync(join(folder, 'node_modules/@haft'), { recursive: true });
  for (const path of packages) {
    const { name } = JSON.parse(readFileSync(join(root, path, 'package.json'), 'utf8'));
    symlinkSync(join(root, path), join(folder, 'node_modules', name));
  }
  symlinkSync(join(root, 'node_modules/@types'), join(folder, 'node_modules/@types'));
  symlinkSync(join(root, 'fixtures'), join(folder, 'fixtures'));
  symlinkSync(join(root, 'examples/csv-regression/flats.csv'), join(folder, 'flats.csv'));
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

const SERVER = 'docs-getting-started.md-1';

test('getting started, run as JavaScript, serves rents near those that the file was made from', async () => {
  writeFileSync(join(folder, 'rent.mjs'), samples.find(({ name }) => name === SERVER).source);
  const env = { ...process.env, PORT: '0' };
  const server = spawn(process.execPath, ['rent.mjs'], { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void server.kill());
  let port: string | undefined;
  for await (const line of createInterface(server.stdout)) {
    port = /port: (\d+)/.exec(line)?.[1];
    if (port) break;
  }
  const post = (body) => fetch(`http://127.0.0.1:${port}`, { method: 'POST', body });
  expect((await post('{"flats": [[1, 2, 3]]}')).status).toBe(400);

  const [, body] = /curl -d '(.*?)'/.exec(pages.get('docs/getting-started.md'));
  const rents = await (await post(body)).json();
  // The cheapest district asks 11 for each unit of area and the dearest 19, and a room adds 40.
  for (const [index, [area, rooms]] of JSON.parse(body).flats.entries()) {
    expect(rents[index][0]).toBeGreaterThan(11 * area + 40 * rooms);
    expect(rents[index][0]).toBeLessThan(19 * area + 40 * rooms);
  }
});

test.each(samples.filter(({ name }) => name !== SERVER))('$name', async ({ name, source }) => {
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
  const excerpts = [...pages.values()].flatMap((text) => [...text.matchAll(/^```ts excerpt\n(.*?)^```/gms)]);
  expect(excerpts.map(([, text]) => text).filter((text) => !sources.some((source) => source.includes(text)))).toEqual(
    [],
  );
});
