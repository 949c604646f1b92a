import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadCheckpoint, loadSavedModel, ones } from 'haft';
import { afterAll, expect, test } from 'vitest';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const run = (...args) => spawnSync(process.execPath, [path('../dist/main.js'), ...args], { encoding: 'utf8' });
const folder = mkdtempSync(join(tmpdir(), 'haft-fine-tune-'));
afterAll(() => rmSync(folder, { recursive: true }));

test('the loss falls, and the saved weights change what the model answers', async () => {
  const prefix = join(folder, 'weights');
  const { stdout, stderr, status } = run('--out', prefix);
  expect([status, stderr]).toEqual([0, '']);
  const losses = [...stdout.matchAll(/loss ([\d.]+)/g)].map(([, loss]) => Number(loss));
  expect(losses.at(-1)).toBeLessThan(losses[0] / 2);

  const model = await loadSavedModel(path('../../../fixtures/models/made/keras-cnn-batchnorm/model'));
  const answer = () => model.runSync({ image: ones([1, 21, 18, 3]) }).logits.dataSync();
  const before = answer();
  await loadCheckpoint(prefix, model.variables);
  expect(answer()).not.toEqual(before);
});

test('a wrong option is one line on stderr', () => {
  const { stderr, status } = run('--epochs', 'many');
  expect([status, stderr]).toEqual([1, "--epochs takes a whole number of at least 1, not 'many'.\n"]);
});
