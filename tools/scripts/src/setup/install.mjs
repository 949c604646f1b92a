import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/paths.mjs';
import { runStep } from '../support/programs.mjs';
import { readWorkspace } from '../support/workspace.mjs';
import { providePnpm } from './pnpm.mjs';

const MODULES = join(ROOT, 'node_modules');
const STAMP = join(MODULES, '.install-fingerprint');
const NPM_LOCKFILE = join(ROOT, 'package-lock.json');

/**
 * Installs what the lockfile lists, unless nothing has changed since the last time.
 * @returns {Promise<void>}
 */
export async function installDependencies() {
  await providePnpm();
  // npm knows nothing of the workspace, so pnpm cannot build on what a plain `npm install` left.
  if (existsSync(join(MODULES, '.package-lock.json'))) rmSync(MODULES, { recursive: true });
  // With no lockfile of its own, a plain `npm install` would start from pnpm's links, and crash on them.
  if (!existsSync(NPM_LOCKFILE)) writeFileSync(NPM_LOCKFILE, '{ "lockfileVersion": 3, "packages": {} }\n');
  if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === fingerprint()) return;

  // The defaults would follow NODE_ENV=production and `npm --silent`, and leave no compiler or no log.
  const flags = ['--frozen-lockfile', '--prod=false', '--loglevel=info', '--config.confirm-modules-purge=false'];
  await runStep('Installing dependencies', 'pnpm', ['install', ...flags], { advise: adviseOnInstall });
  writeFileSync(STAMP, fingerprint());
}

/** @returns {string} A hash of all that decides what is installed. */
function fingerprint() {
  const hash = createHash('sha256').update(`${process.platform} ${process.arch} ${ROOT}`);
  for (const file of ['package.json', 'pnpm-lock.yaml', 'pnpm-workspace.yaml']) {
    hash.update(readFileSync(join(ROOT, file)));
  }
  for (const { folder, manifest } of readWorkspace()) {
    hash.update(JSON.stringify([folder, manifest, existsSync(join(folder, 'node_modules'))]));
  }
  return hash.digest('hex');
}

/**
 * @param {string} log
 * @returns {string}
 */
function adviseOnInstall(log) {
  return log.includes('ERR_PNPM_OUTDATED_LOCKFILE')
    ? 'A package.json differs from the lockfile. To update the lockfile, type:\n  npm run pnpm -- install'
    : 'To see whether npm can reach its registry, type:\n  npm ping';
}
