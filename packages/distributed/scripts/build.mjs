// Builds the addon in build/, and puts it in dist/native/.

import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compile, configure, install, requireTools, runBuild } from '../../../tools/scripts/src/native/cmake.mjs';

const folder = fileURLToPath(new URL('..', import.meta.url));
const addon = { folder, title: 'The MPI addon' };

runBuild(() => {
  for (const step of [requireTools, configure, compile]) step(addon);
  install(join(folder, 'build/haft_mpi.node'), join(folder, 'dist/native/haft_mpi.node'));
});
