import { buildPackages } from '../setup/build.mjs';
import { installedBinary } from '../support/paths.mjs';
import { runInForeground } from '../support/programs.mjs';

/**
 * `npm test [-- vitest args]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function test(args) {
  await buildPackages();
  return runInForeground(installedBinary('vitest'), ['run', ...args]);
}
