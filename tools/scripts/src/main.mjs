// The entry of every root script. It runs before anything is installed, so it imports only Node's own modules.

import { api } from './commands/api.mjs';
import { bench } from './commands/bench.mjs';
import { build } from './commands/build.mjs';
import { docs } from './commands/docs.mjs';
import { example } from './commands/example.mjs';
import { format } from './commands/format.mjs';
import { fuzz } from './commands/fuzz.mjs';
import { packGpu, testGpu } from './commands/gpu.mjs';
import { haft } from './commands/haft.mjs';
import { interop } from './commands/interop.mjs';
import { lint } from './commands/lint.mjs';
import { mpirun } from './commands/mpirun.mjs';
import { pnpm } from './commands/pnpm.mjs';
import { prepare } from './commands/prepare.mjs';
import { packRelease, publishRelease, testRelease } from './commands/release.mjs';
import { asan, tsan } from './commands/sanitize.mjs';
import { test } from './commands/test.mjs';
import { typecheck } from './commands/typecheck.mjs';
import { checkNodeVersion } from './setup/prerequisites.mjs';
import { exitWith, Failure } from './support/failure.mjs';

/** @type {Record<string, (args: string[]) => Promise<number>>} Each resolves to its exit status. */
const COMMANDS = {
  api,
  asan,
  bench,
  build,
  docs,
  example,
  format,
  fuzz,
  haft,
  interop,
  lint,
  mpirun,
  packGpu,
  packRelease,
  pnpm,
  prepare,
  publishRelease,
  test,
  testGpu,
  testRelease,
  tsan,
  typecheck,
};

await exitWith(async () => {
  const [name, ...args] = process.argv.slice(2);
  if (!Object.hasOwn(COMMANDS, name)) {
    throw new Failure(`Expected one of these commands: ${Object.keys(COMMANDS).join(', ')}.`);
  }
  checkNodeVersion(process.versions.node);
  return COMMANDS[name](args);
});
