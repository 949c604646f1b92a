import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = resolve(fileURLToPath(import.meta.url), '../../../../..');

/** Ignored by git, and gone with the checkout. */
export const CHECKOUT_CACHE = join(ROOT, '.cache');

/** For large downloads that every checkout can share. */
export const USER_CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'haft');

/**
 * The program that one of the root's development dependencies installs.
 * @param {string} name
 * @returns {string}
 */
export function installedBinary(name) {
  return join(ROOT, 'node_modules', '.bin', name);
}
