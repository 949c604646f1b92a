import { join } from 'node:path';
import { runPackage } from '../setup/run-package.mjs';
import { ROOT } from '../support/paths.mjs';

/**
 * `npm run haft -- [args]`, the command line that an installed package has.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function haft(args) {
  return runPackage(join(ROOT, 'packages/haft'), args, 'bin/haft.js');
}
