// The C clients, and the library itself, under AddressSanitizer and UndefinedBehaviorSanitizer.

import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import {
  CLIENTS,
  clients,
  compile,
  haftConfig,
  PACKAGE,
  ROOT,
  run,
  runClient,
  scratchFolder,
} from '../../../packages/c-api/test/support/programs.js';

const SANITIZE = ['-g1', '-fsanitize=address,undefined', '-fno-sanitize-recover=all'];
const build = join(ROOT, '.cache/c-api-sanitized');
const folder = scratchFolder();
const flags = [
  ...SANITIZE,
  `-I${CLIENTS}`,
  ...haftConfig('--cflags'),
  `-L${build}`,
  `-Wl,-rpath,${build}`,
  '-ltensorflow',
];
const env = { ASAN_OPTIONS: 'detect_leaks=1', HAFT_C_API_DIR: PACKAGE };

beforeAll(async () => {
  await run('cmake', ['-S', PACKAGE, '-B', build, `-DCMAKE_CXX_FLAGS=${SANITIZE.join(' ')}`]);
  await run('cmake', ['--build', build, '--target', 'tensorflow', '--parallel', String(availableParallelism())]);
});

test.each(clients)('$name is clean', async ({ name, source, args, expected }) => {
  expect(await runClient(await compile(source, join(folder, name), flags), args, env)).toBe(expected);
});

test.each([
  ['misuse', [], 'still working: float[2] -1.0000 -2.0000\n'],
  ['process', ['threads'], 'wrong: 0\n'],
])('%s %s is clean', async (name, args, expected) => {
  const program = await compile(join(PACKAGE, `test/programs/${name}.c`), join(folder, name), flags);
  expect(await runClient(program, args, env)).toBe(expected);
});
