// Compiles and runs C and C++ programs.

import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, parse } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';

export const ROOT = fileURLToPath(new URL('../../../..', import.meta.url));
export const PACKAGE = join(ROOT, 'packages/c-api');
export const CLIENTS = join(ROOT, 'fixtures/c-clients');
export const STRICT = ['-Wall', '-Wextra', '-Wpedantic', '-Werror'];

export const run = promisify(execFile);

export function haftConfig(...options) {
  const output = execFileSync(process.execPath, [join(PACKAGE, 'bin/haft-config.js'), ...options]);
  return String(output).trim().split(' ');
}

/** A folder that is removed after the file's tests. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'haft-c-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function compile(source, output, flags) {
  const [compiler, standard] = source.endsWith('.c') ? ['cc', '-std=c11'] : ['c++', '-std=c++17'];
  await run(compiler, [standard, source, '-o', output, '-pthread', ...flags]);
  return output;
}

/** Each client, with what it printed when it was linked to libtensorflow. */
export const clients = readdirSync(CLIENTS)
  .filter((file) => /\.cc?$/.test(file))
  .map((file) => {
    const { name } = parse(file);
    const argsFile = join(CLIENTS, `${name}.args`);
    return {
      name,
      source: join(CLIENTS, file),
      args: existsSync(argsFile) ? readFileSync(argsFile, 'utf8').trim().split(' ') : [],
      expected: readFileSync(join(CLIENTS, `${name}.expected`), 'utf8'),
    };
  });

/** Gives what it printed. The environment holds nothing but `env`, not even PATH. */
export async function runClient(program, args = [], env = {}) {
  const { stdout } = await run(program, args, { cwd: CLIENTS, env, timeout: 200_000 });
  return stdout;
}
