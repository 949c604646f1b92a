// Builds an instrumented copy of the native code beside the ordinary one. Usage: sanitize.mjs thread|address

import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cmakeOptions, compile, runBuild } from '../../../tools/scripts/src/native/cmake.mjs';
import { BuildError, run } from '../../../tools/scripts/src/native/shell.mjs';

const PACKAGE = dirname(dirname(fileURLToPath(import.meta.url)));
const VARIANTS = {
  thread: { sanitizers: 'thread', target: 'haft_executor_test' },
  address: { sanitizers: 'address,undefined', target: 'haft_cpu' },
};

runBuild(() => {
  const name = /** @type {keyof typeof VARIANTS} */ (process.argv[2]);
  const { sanitizers, target } = VARIANTS[name];
  const device = { folder: PACKAGE, title: `The CPU device with the ${name} sanitizer`, variant: name };
  // The ordinary build has found or fetched the libraries.
  const cache = readFileSync(join(PACKAGE, 'build', 'CMakeCache.txt'), 'utf8');
  const prefixes = cache.match(/^CMAKE_PREFIX_PATH:\w+=(.*)$/m)?.[1] ?? '';
  const options = [...cmakeOptions(device), `-DCMAKE_PREFIX_PATH=${prefixes}`, `-DHAFT_SANITIZERS=${sanitizers}`];
  const { ok, output } = run('cmake', options);
  if (!ok) throw new BuildError(`${device.title} could not be configured:\n${output}`);
  compile(device, target);
});
