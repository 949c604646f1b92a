import { test } from './test.mjs';

/**
 * `npm run test:interop [-- vitest args]` has other runtimes read what Haft writes.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function interop(args) {
  return test(['--config', 'tools/interop/vitest.config.ts', ...args]);
}
