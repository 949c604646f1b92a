import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CPU_DEVICE, packPlatform, packWorkspace } from '../release/pack.mjs';
import { publishTarballs } from '../release/publish.mjs';
import { buildPackages } from '../setup/build.mjs';
import { Failure } from '../support/failure.mjs';
import { ROOT } from '../support/paths.mjs';
import { test } from './test.mjs';

/**
 * `npm run test:release [-- vitest args]` installs the packages in every way that users can, and tries them.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function testRelease(args) {
  return test(['--config', 'tools/release/vitest.config.ts', ...args]);
}

/**
 * `npm run pack:release [-- [--platform-only] FOLDER]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function packRelease(args) {
  const folders = args.filter((arg) => arg !== '--platform-only');
  if (folders.length > 1 || folders[0]?.startsWith('-')) {
    throw new Failure('Usage: npm run pack:release [-- [--platform-only] FOLDER]');
  }
  const destination = folders.length === 0 ? join(ROOT, 'tarballs') : fromUser(folders[0]);
  if (args.includes('--platform-only')) {
    await buildPackages([join(ROOT, CPU_DEVICE)]);
    await packPlatform(destination);
  } else {
    await buildPackages();
    await packWorkspace(destination);
  }
  console.log(`Wrote to ${destination}. docs/install.md says how to install from there.`);
  return 0;
}

/**
 * `npm run publish:release -- FOLDER REGISTRY`. No registry is the default, so that nothing is published by accident.
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function publishRelease(args) {
  const [folder, registry] = args;
  if (args.length !== 2 || !/^https?:\/\//.test(registry)) {
    throw new Failure('Usage: npm run publish:release -- FOLDER REGISTRY_URL');
  }
  if (!existsSync(fromUser(folder))) throw new Failure(`${fromUser(folder)} does not exist.`);
  const published = await publishTarballs(fromUser(folder), registry);
  console.log(published.length === 0 ? 'The registry has every version already.' : published.join('\n'));
  return 0;
}

/**
 * npm runs scripts in the root, but the user's relative paths start where they typed the command.
 * @param {string} path
 * @returns {string}
 */
function fromUser(path) {
  return resolve(process.env.INIT_CWD ?? '.', path);
}
