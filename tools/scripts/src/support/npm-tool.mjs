// Gets programs from npm that the lockfile does not hold: pnpm itself, and those that few commands need.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT_CACHE } from './paths.mjs';
import { runStep } from './programs.mjs';

/**
 * Gives a program's path, and installs it on first use.
 * @param {string} specifier A package and its version.
 * @param {string} program
 * @returns {Promise<string>}
 */
export async function npmProgram(specifier, program) {
  const prefix = join(CHECKOUT_CACHE, specifier);
  const path = join(prefix, 'node_modules', '.bin', program);
  if (!existsSync(path)) {
    // This npm inherits the settings of the one that runs the script, and some of those would defeat it.
    const flags = ['--global=false', '--dry-run=false', '--loglevel=warn', '--ignore-scripts', '--no-audit'];
    await runStep(`Getting ${specifier}`, 'npm', ['install', '--prefix', prefix, ...flags, specifier], {
      advise: () => 'To see whether npm can reach its registry, type:\n  npm ping',
    });
  }
  return path;
}
