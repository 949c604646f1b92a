// Gets pnpm through npm, since corepack is not always there and cannot always download it.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CHECKOUT_CACHE, ROOT } from '../support/paths.mjs';
import { runStep } from '../support/programs.mjs';
import { readManifest } from '../support/workspace.mjs';

/**
 * Puts the pnpm that the root's `packageManager` names first on this process's PATH, where turbo also looks for it.
 * @returns {Promise<void>}
 */
export async function providePnpm() {
  const { packageManager = 'pnpm@10' } = readManifest(ROOT);
  const prefix = join(CHECKOUT_CACHE, packageManager);
  const binaries = join(prefix, 'node_modules', '.bin');
  if (!existsSync(join(binaries, 'pnpm'))) {
    // This npm inherits the settings of the one that runs the script, and some of those would defeat it.
    const flags = ['--global=false', '--dry-run=false', '--loglevel=warn', '--ignore-scripts', '--no-audit'];
    await runStep(`Getting ${packageManager}`, 'npm', ['install', '--prefix', prefix, ...flags, packageManager], {
      advise: () => 'To see whether npm can reach its registry, type:\n  npm ping',
    });
  }
  process.env.PATH = `${binaries}${delimiter}${process.env.PATH}`;
  process.env.npm_config_update_notifier = 'false';
}
