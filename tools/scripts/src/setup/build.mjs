import { relative } from 'node:path';
import { installedBinary, ROOT } from '../support/paths.mjs';
import { runStep } from '../support/programs.mjs';
import { installDependencies } from './install.mjs';
import { checkBuildTools } from './prerequisites.mjs';

/**
 * Takes a checkout in any state to a built one, redoing only what changed.
 * @param {string[]} [folders] The packages to build, with their dependencies; by default, the whole workspace.
 * @returns {Promise<void>}
 */
export async function buildPackages(folders = []) {
  checkBuildTools();
  await installDependencies();
  const filters = folders.map((folder) => `--filter=./${relative(ROOT, folder)}`);
  const flags = ['--output-logs=errors-only', '--log-order=grouped', '--log-prefix=task'];
  await runStep('Building', installedBinary('turbo'), ['run', 'build', ...filters, ...flags], {
    note: 'the first build compiles C++, which takes a few minutes',
    env: { TURBO_TELEMETRY_DISABLED: '1', TURBO_TELEMETRY_MESSAGE_DISABLED: '1' },
  });
}
