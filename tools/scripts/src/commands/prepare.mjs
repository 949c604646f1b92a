import { resolve, sep } from 'node:path';
import { buildBundle } from '../setup/bundle.mjs';
import { ROOT } from '../support/paths.mjs';

/**
 * The root's `prepare` hook, which builds what `npm install git+…` delivers.
 * @returns {Promise<number>}
 */
export async function prepare() {
  if (!isInstallInCheckout(process.env)) await buildBundle();
  return 0;
}

/**
 * The hook also runs when the checkout's own dependencies are installed, which needs no bundle. npm does that once
 * for a git install too, and then runs the hook again to pack.
 * @param {NodeJS.ProcessEnv} env
 * @returns {boolean}
 */
export function isInstallInCheckout({ npm_execpath: manager = '', npm_command: command = '', INIT_CWD = ROOT }) {
  // pnpm inherits npm's variables when set-up starts it, but always names itself here.
  if (!/npm-cli\.js$/.test(manager)) return true;
  return ['install', 'ci'].includes(command) && `${resolve(INIT_CWD)}${sep}`.startsWith(`${ROOT}${sep}`);
}
