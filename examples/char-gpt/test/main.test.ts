import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratch } from '../../../packages/formats/test/support/files.js';

const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const LINE = 'the 🦊 jumps over the dög, and then the hen.\n';

function run(...args) {
  return spawnSync(process.execPath, [MAIN, ...args], { encoding: 'utf8' });
}

test('it learns a line by heart, and the saved model writes it past its context', () => {
  const out = scratch();
  const file = join(out, 'text.txt');
  writeFileSync(file, `\ufeff${['\r\n', '\r'].map((end) => LINE.repeat(25).replaceAll('\n', end)).join('')}`);
  const sizes = ['--width', '32', '--blocks', '1', '--context', '24', '--epochs', '2', '--steps', '100'];
  const trained = run(file, ...sizes, '--out', out, '--length', '5');
  expect(trained.status, trained.stderr).toBe(0);

  const { stdout } = run('--out', out, '--prompt', 'the 🦊', '--temperature', '0', '--length', '100');
  expect(stdout).toBe(`${[...LINE.repeat(3)].slice(0, 105).join('')}\n`);
});

test('a text that is too short is one line on stderr', () => {
  const file = join(scratch(), 'short.txt');
  writeFileSync(file, 'abc');
  const { stderr, status } = run(file);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^The text has 3 characters[^\n]*\n$/);
});
