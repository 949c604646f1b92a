// Builds the addon in build/, and puts it in dist/native/.

import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compile, configure, install, requireTools, runBuild } from '../../../tools/scripts/src/native/cmake.mjs';

const ADDON = 'haft_cuda.node';
const DEVICE = { folder: dirname(dirname(fileURLToPath(import.meta.url))), title: 'The CUDA device' };

runBuild(() => {
  requireTools(DEVICE);
  configure(DEVICE);
  compile(DEVICE);
  install(join(DEVICE.folder, 'build', ADDON), join(DEVICE.folder, 'dist', 'native', ADDON));
});
