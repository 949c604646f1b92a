// Builds the test driver once for each version of its source, and points the device at it.

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, vi } from 'vitest';
import { USER_CACHE } from '../../../../tools/scripts/src/support/paths.mjs';

export const PACKAGE = fileURLToPath(new URL('../..', import.meta.url));
export const TEST_CACHE = join(USER_CACHE, 'cuda-tests');
export const CXX = process.env.CXX || 'c++';
export const LIBRARIES = ['libcuda.so.1', 'libnvrtc.so.13', 'libcublas.so.13', 'libcudnn.so.9'];

/** Under `npm run test:gpu`, the tests use whatever libraries the device finds. */
export const IS_ON_GPU = process.env.HAFT_TEST_GPU === '1';

const SOURCE = join(PACKAGE, 'test', 'driver');
const KERNEL_FLAGS =
  '-std=c++17 -O0 -w -pipe -shared -fPIC -nostdlib -fno-exceptions -fsanitize=thread -ffp-contract=off';

export function hashOf(...parts: (string | Uint8Array)[]): string {
  return parts
    .reduce((hash, part) => hash.update(part), createHash('sha256'))
    .digest('hex')
    .slice(0, 20);
}

function filesIn(folder: string, pattern: RegExp): string[] {
  return readdirSync(folder).flatMap((name) => (pattern.test(name) ? [join(folder, name)] : []));
}

function build(folder: string, script: string): void {
  const header = join(SOURCE, 'kernel_host.h');
  const kernels = join(TEST_CACHE, `kernels-${hashOf(KERNEL_FLAGS, readFileSync(header))}`);
  mkdirSync(kernels, { recursive: true });
  symlinkSync(kernels, join(folder, 'kernels'));
  copyFileSync(header, join(folder, 'kernel_host.h'));
  writeFileSync(join(folder, 'compile-kernels'), script, { mode: 0o755 });
  // As one unit, which compiles in a third of the time.
  const input = filesIn(SOURCE, /\.cc$/).map((file) => `#include "${file}"\n`);
  const flags = ['-std=c++17', '-O1', '-shared', '-fPIC', '-U_FORTIFY_SOURCE', `-I${join(PACKAGE, 'native')}`];
  execFileSync(CXX, [...flags, '-x', 'c++', '-', '-ldl', '-o', join(folder, 'driver.so')], { input: input.join('') });
  for (const name of LIBRARIES) symlinkSync('driver.so', join(folder, name));
}

/** A folder that has the test driver under each library's name. */
export function testDriverFolder(): string {
  const compile = `${CXX} ${KERNEL_FLAGS} -include "\${0%/*}/kernel_host.h" "$1.cc" -o "$1.so"`;
  const script = `#!/bin/sh\nexport PATH="$PATH:/usr/local/bin:/usr/bin:/bin"\nexec ${compile}\n`;
  const sources = [...filesIn(SOURCE, /\.(cc|h)$/), ...filesIn(join(PACKAGE, 'native', 'api'), /\.h$/)];
  const folder = join(TEST_CACHE, `driver-${hashOf(script, ...sources.map((file) => readFileSync(file)))}`);
  if (existsSync(folder)) return folder;
  mkdirSync(TEST_CACHE, { recursive: true });
  const partial = mkdtempSync(`${folder}.partial-`);
  try {
    build(partial, script);
    renameSync(partial, folder);
  } catch (error) {
    rmSync(partial, { recursive: true, force: true });
    // Another test file may have finished first.
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

/** For one test file. Returns a folder that lasts as long. */
export function useLibraries(): string {
  const scratch = mkdtempSync(join(tmpdir(), 'haft-cuda-'));
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  if (!IS_ON_GPU) Object.assign(process.env, { HAFT_CUDA_PATH: testDriverFolder(), HAFT_CUDA_CACHE: scratch });
  return scratch;
}

/** Runs `body` with these variables set. */
export function withEnvironment<T>(variables: Record<string, string | undefined>, body: () => T): T {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  try {
    return body();
  } finally {
    vi.unstubAllEnvs();
  }
}

/** The names of the calls that the test driver receives during `body`. */
export function callsDuring(scratch: string, body: () => unknown): string[] {
  const log = join(scratch, 'calls.txt');
  writeFileSync(log, '');
  withEnvironment({ TEST_DRIVER_LOG: log }, body);
  return readFileSync(log, 'utf8').split('\n').slice(0, -1);
}

/** On the test driver, without the pool, so that no overrun stays inside an allocation. */
export function strictly<T>(open: () => T): T {
  return IS_ON_GPU ? open() : withEnvironment({ HAFT_CUDA_POOL: '0' }, open);
}
