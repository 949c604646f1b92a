import { join } from 'node:path';
import { runPackage } from '../setup/run-package.mjs';
import { ROOT } from '../support/paths.mjs';

/**
 * `npm run bench [-- args]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function bench(args) {
  return runPackage(join(ROOT, 'tools', 'bench'), args);
}
