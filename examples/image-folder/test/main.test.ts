import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadSavedModel, readImage, stack } from 'haft';
import { afterAll, expect, test } from 'vitest';

const main = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const out = mkdtempSync(join(tmpdir(), 'haft-image-folder-'));
const run = (...args) => spawnSync(process.execPath, [main, '--out', out, ...args], { encoding: 'utf8' });
afterAll(() => rmSync(out, { recursive: true }));

test('it learns the shapes, and the exported model names them', async () => {
  const { stdout, stderr, status } = run('--epochs', '10');
  expect([status, stderr]).toEqual([0, '']);
  expect(Number(stdout.match(/held-out accuracy ([\d.]+)/)[1])).toBeGreaterThan(85);
  const names = ['triangle', 'circle', 'cross'];
  const images = await Promise.all(
    names.map((name) => readImage(join(out, 'shapes', name, '4.png'), { size: [32, 32] })),
  );
  using model = await loadSavedModel(join(out, 'model'));
  expect(await (await model.run({ image: stack(images) })).label.toArray()).toEqual(names);
});

test('a missing folder is one line on stderr', () => {
  expect(run('nowhere')).toMatchObject({ status: 1, stderr: 'readImageFolder: there is no folder nowhere.\n' });
});
