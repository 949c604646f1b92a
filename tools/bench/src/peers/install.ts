import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { USER_CACHE } from '@haft/scripts/paths';
import { runStep } from '@haft/scripts/programs';
import { makeOnce } from '../cache.js';

export const PEER_CACHE = join(USER_CACHE, 'peers');

/** A file of the `peers` folder, which holds what runs inside the peers. */
export function peerScript(name: string): string {
  return fileURLToPath(new URL(`../../peers/${name}`, import.meta.url));
}

/** Installs packages from npm into a folder of the user's cache, and gives its path. No install script is run. */
export function npmPackages(name: string, packages: readonly string[]): Promise<string> {
  return makeOnce(join(PEER_CACHE, name), async (folder) => {
    mkdirSync(folder);
    writeFileSync(join(folder, 'package.json'), '{}\n');
    const args = ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', ...packages];
    await runStep(`Installing ${packages.join(', ')} from npm`, 'npm', args, { cwd: folder });
  });
}
