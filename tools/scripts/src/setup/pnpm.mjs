// Gets pnpm through npm, since corepack is not always there and cannot always download it.

import { delimiter, dirname } from 'node:path';
import { npmProgram } from '../support/npm-tool.mjs';
import { ROOT } from '../support/paths.mjs';
import { readManifest } from '../support/workspace.mjs';

/**
 * Puts the pnpm that the root's `packageManager` names first on this process's PATH, where turbo also looks for it.
 * @returns {Promise<void>}
 */
export async function providePnpm() {
  const { packageManager = 'pnpm@10' } = readManifest(ROOT);
  const binaries = dirname(await npmProgram(packageManager, 'pnpm'));
  process.env.PATH = `${binaries}${delimiter}${process.env.PATH}`;
  process.env.npm_config_update_notifier = 'false';
}
