import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

test('the device passes the kit, and a model trains on both levels', () => {
  const main = fileURLToPath(new URL('../dist/main.js', import.meta.url));
  const lines = execFileSync(process.execPath, [main], { encoding: 'utf8' }).trim().split('\n');
  expect(lines).toEqual([
    expect.stringMatching(/^passed \d+ checks, with 34 primitives accepted/),
    expect.stringMatching(/^weights 2.00, -3.00 on .*ELEMENTWISE:0$/),
    expect.stringMatching(/^weights 2.00, -3.00 on .*COUNT:0$/),
    'MatMul ran 600 times in 300 steps',
  ]);
});
