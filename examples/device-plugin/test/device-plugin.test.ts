import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('the plug-in runs its two ops, and Haft the one between them', async () => {
  const main = fileURLToPath(new URL('../dist/main.js', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [main]);
  expect(stdout.split('\n')).toEqual([
    'The plug-in ran MatMul.',
    'The plug-in ran Relu.',
    '[[6,0]] is on /job:localhost/replica:0/task:0/device:TOY:0',
    '',
  ]);
});
