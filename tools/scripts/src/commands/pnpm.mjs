import { providePnpm } from '../setup/pnpm.mjs';
import { runInForeground } from '../support/programs.mjs';

/**
 * `npm run pnpm -- args`: the project's pnpm, for changing dependencies or writing a changeset.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function pnpm(args) {
  await providePnpm();
  return runInForeground('pnpm', args, { cwd: process.env.INIT_CWD });
}
