import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buildPackages } from '../setup/build.mjs';
import { installedBinary, ROOT } from '../support/paths.mjs';
import { runInForeground, runStep } from '../support/programs.mjs';

const CPU = join(ROOT, 'packages', 'backend-cpu');
const LIBRARIES = join(CPU, 'dist', 'native');

/** The tests that reach the addon. Those of resident memory are left out, as the sanitizer multiplies it. */
const ADDON_TESTS = [
  'packages/backend-cpu',
  'packages/haft/test/async',
  'packages/haft/test/conformance-async',
  'packages/formats/test/model-fixtures',
  '--exclude=**/resident-memory.test.ts',
];

/**
 * @param {'thread' | 'address'} variant
 * @returns {Promise<string>} The folder of the build.
 */
async function buildVariant(variant) {
  await buildPackages();
  // A build that turbo restored from its cache has no CMake folder.
  if (!existsSync(join(CPU, 'build', 'CMakeCache.txt'))) {
    await runStep('Building', process.execPath, [join(CPU, 'scripts', 'build.mjs')]);
  }
  const script = join(CPU, 'scripts', 'sanitize.mjs');
  await runStep(`Building with the ${variant} sanitizer`, process.execPath, [script, variant], {
    note: 'the first time takes several minutes',
  });
  return join(CPU, 'build', variant);
}

/**
 * `npm run test:tsan` runs the native executor's tests under ThreadSanitizer.
 * @returns {Promise<number>}
 */
export async function tsan() {
  const program = join(await buildVariant('thread'), 'haft_executor_test');
  // libgomp is not instrumented, so kernels run serially.
  Object.assign(process.env, { HAFT_NUM_THREADS: '1', TSAN_OPTIONS: 'halt_on_error=1', LD_LIBRARY_PATH: LIBRARIES });
  // Older sanitizers cannot start under the wider address randomisation of newer kernels.
  return runInForeground('setarch', ['--addr-no-randomize', program]);
}

/**
 * `npm run test:asan [-- vitest args]` runs the addon's tests under AddressSanitizer and UBSan.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function asan(args) {
  const folder = await buildVariant('address');
  /** @type {(name: string) => string} */
  const runtime = (name) =>
    execFileSync(process.env.CXX ?? 'c++', [`-print-file-name=${name}`], { encoding: 'utf8' }).trim();
  Object.assign(process.env, {
    HAFT_CPU_ADDON: join(folder, 'haft_cpu.node'),
    LD_LIBRARY_PATH: LIBRARIES,
    LD_PRELOAD: `${runtime('libasan.so')}:${runtime('libstdc++.so')}`,
    // Node does not free all its own memory at exit. The tests check for leaked buffers by their counts.
    ASAN_OPTIONS: 'detect_leaks=0:allocator_may_return_null=1',
    UBSAN_OPTIONS: 'print_stacktrace=1',
  });
  const vitest = [installedBinary('vitest'), 'run', ...(args.length > 0 ? args : ADDON_TESTS)];
  return runInForeground('setarch', ['--addr-no-randomize', ...vitest]);
}
