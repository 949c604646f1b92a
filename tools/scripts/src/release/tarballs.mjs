// Writes, names and reads packages' tarballs.

import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../support/failure.mjs';
import { runCaptured, runStep } from '../support/programs.mjs';
import { readManifest } from '../support/workspace.mjs';

/** @import { Manifest } from '../support/workspace.mjs' */

/**
 * As npm and pnpm name it.
 * @param {Manifest} manifest
 * @returns {string}
 */
export function tarballName({ name, version }) {
  return `${name.replace('@', '').replace('/', '-')}-${version}.tgz`;
}

/**
 * Needs pnpm on PATH, since only pnpm turns `workspace:` ranges into versions.
 * @param {string} folder A package's.
 * @param {string} destination
 * @returns {Promise<string>} The tarball's path.
 */
export async function pack(folder, destination) {
  const manifest = readManifest(folder);
  // Each flag overrides a setting that pnpm could inherit from the npm that runs this script.
  const flags = ['--pack-destination', destination, '--config.dry-run=false', '--loglevel=info'];
  await runStep(`Packing ${manifest.name}`, 'pnpm', ['pack', ...flags], { cwd: folder });
  return join(destination, tarballName(manifest));
}

/**
 * Goes through a tarball, so that the copy holds exactly what would be published.
 * @param {string} folder A package's.
 * @param {string} destination
 * @returns {Promise<void>}
 */
export async function copyAsPublished(folder, destination) {
  mkdirSync(destination, { recursive: true });
  const tarball = await pack(folder, destination);
  await runStep(`Unpacking ${tarball}`, 'tar', ['-xzf', tarball, '--strip-components=1'], { cwd: destination });
  rmSync(tarball);
}

/**
 * @param {string} folder
 * @returns {Promise<{ path: string, manifest: Manifest }[]>}
 */
export function readTarballs(folder) {
  const paths = readdirSync(folder).flatMap((name) => (name.endsWith('.tgz') ? [join(folder, name)] : []));
  return Promise.all(
    paths.map(async (path) => {
      const { status, log } = await runCaptured('tar', ['-xzOf', path, 'package/package.json']);
      if (status !== 0) throw new Failure(`${path} is not a package's tarball: ${log.trim()}`);
      return { path, manifest: JSON.parse(log) };
    }),
  );
}
