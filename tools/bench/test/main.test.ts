import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { tensor } from 'haft';
import { expect, test } from 'vitest';
import { savedModel } from '../src/haft/saved-model.js';
import { VARIATIONS } from '../src/haft/variations.js';
import { expectAllClose } from '../src/haft/workload.js';
import { isModel } from '../src/models.js';
import { WORKLOAD_NAMES } from '../src/workloads.js';

const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));

// The full-size models need TensorFlow to write them, so a small one stands in for them below.
test.each(WORKLOAD_NAMES.filter((name) => !isModel(name)))(
  '%s gives right answers with no fallback, and is timed',
  (workload) => {
    const args = [MAIN, workload, '--rounds', '1', '--seconds', '0.05'];
    const report = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' });
    expect(report).toMatch(new RegExp(`\\| \`${workload}\` +\\| +[\\d.]+ \\|`));
  },
);

test('the start-up script prints its sum, and is timed', () => {
  const report = execFileSync(process.execPath, [MAIN, 'startup', '--rounds', '1'], { encoding: 'utf8' });
  expect(report).toMatch(/Import Haft and print a sum \| +[\d.]+ \|/);
});

test('varied inputs are ten times as many, or denormal', () => {
  const input = tensor([[1, -2]]);
  expect(VARIATIONS.tenfold(input).shape).toEqual([10, 2]);
  expect(VARIATIONS.denormal(input).dataSync()).toEqual(Float32Array.of(1e-40, -2e-40));
});

test.each([[[1, 2.1]], [[1, Number.NaN]], [[1]]])('%j is a wrong answer for [1, 2]', (answer) => {
  expect(() => expectAllClose('the result', answer, [1, 2], 1e-3)).toThrow('Wrong answer');
});

test("a model workload checks TensorFlow's answers, and runs", async () => {
  const folder = fileURLToPath(new URL('../../../fixtures/models/made/keras-transformer', import.meta.url));
  const { check, run } = await savedModel(folder, VARIATIONS.tenfold);
  expect(check).not.toThrow();
  expect(run).not.toThrow();
});
