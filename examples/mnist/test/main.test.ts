import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspectSafetensors } from 'haft';
import { afterAll, expect, test } from 'vitest';

const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const run = (...args) => spawnSync(process.execPath, [MAIN, ...args], { encoding: 'utf8' });
const folder = mkdtempSync(join(tmpdir(), 'haft-mnist-'));
afterAll(() => rmSync(folder, { recursive: true }));

test('one epoch on a tenth of the digits reads nine in ten, with the model that was saved', async () => {
  const { stdout, stderr, status } = run('--epochs', '1', '--limit', '6000', '--out', folder);
  expect(status, stderr).toBe(0);
  expect(stdout).toContain('device:CPU:0');
  expect(stdout).toMatch(/\nepoch 1\/1 .* validation loss/);
  expect(Number(/\ntest accuracy (\d+\.\d\d)%\n$/.exec(stdout)[1])).toBeGreaterThan(90);
  expect((await inspectSafetensors(join(folder, 'model.safetensors'))).entries.get('layers.1.kernel').shape).toEqual([
    3, 3, 1, 32,
  ]);
});

test('missing data is one line on stderr that names the file', () => {
  const { stderr, status } = run('--data', folder);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^[^\n]*train-images-idx3-ubyte[^\n]*\n$/);
});
