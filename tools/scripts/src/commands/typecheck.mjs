import { installDependencies } from '../setup/install.mjs';
import { installedBinary } from '../support/paths.mjs';
import { runInForeground } from '../support/programs.mjs';

/**
 * `npm run typecheck [-- tsc args]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function typecheck(args) {
  await installDependencies();
  return runInForeground(installedBinary('tsc'), args);
}
