import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadSavedModel, tensor } from 'haft';
import { afterAll, expect, test } from 'vitest';

const main = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'haft-csv-regression-'));
const out = join(folder, 'model');
const run = (...args) => spawnSync(process.execPath, [main, '--out', out, ...args], { encoding: 'utf8' });
afterAll(() => rmSync(folder, { recursive: true }));

test('the exported model predicts what the formula behind the sample gives', async () => {
  expect(run()).toMatchObject({ status: 0, stderr: '' });
  using model = await loadSavedModel(out);
  const flats = { district: ['centre', 'suburb'], area: [60, 100], rooms: [2, 4], age: [40, 40] };
  const { prediction } = await model.run(
    Object.fromEntries(Object.entries(flats).map(([name, x]) => [name, tensor(x)])),
  );
  const [centre, suburb] = await prediction.data();
  expect(Math.abs(centre - (60 * 19 * 0.9 + 80))).toBeLessThan(90);
  expect(Math.abs(suburb - (100 * 11 * 0.9 + 160))).toBeLessThan(90);
});

test('a file of the user’s, with spaces in its names and gaps in its target, trains too', () => {
  const rows = Array.from({ length: 40 }, (_, n) => `${n % 9 === 0 ? '' : `${2 * n},5`};${n}`);
  writeFileSync(join(folder, 'own.csv'), `Preis (€);Größe in m²\r\n${rows.join('\r\n')}`);
  expect(run(join(folder, 'own.csv'), '--target', 'Preis (€)', '--epochs', '2')).toMatchObject({
    status: 0,
    stderr: '',
  });
  expect(run('--target', 'district')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('column of numbers'),
  });
});
