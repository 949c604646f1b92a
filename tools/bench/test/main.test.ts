import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { expectAllClose } from '../src/haft/workload.js';
import { WORKLOAD_NAMES } from '../src/workloads.js';

const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));

test.each(WORKLOAD_NAMES)('%s gives right answers with no fallback, and is timed', (workload) => {
  const args = [MAIN, workload, '--rounds', '1', '--seconds', '0.05'];
  const report = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' });
  expect(report).toMatch(new RegExp(`\\| ${workload} +\\| Haft +\\| +[\\d.]+ \\|`));
});

test.each([[[1, 2.1]], [[1, Number.NaN]], [[1]]])('%j is a wrong answer for [1, 2]', (answer) => {
  expect(() => expectAllClose('the result', answer, [1, 2], 1e-3)).toThrow('Wrong answer');
});
