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
 * @param {string} folder A package's, or with `filters` a workspace's.
 * @param {string} destination
 * @param {string[]} [filters] pnpm's, which choose among the workspace's packages.
 * @returns {Promise<void>}
 */
export async function pack(folder, destination, filters = []) {
  // Each flag overrides a setting that pnpm could inherit from the npm that runs this script.
  const flags = ['--pack-destination', destination, '--config.dry-run=false', '--loglevel=info'];
  const activity = `Packing ${filters.length > 0 ? 'the packages' : readManifest(folder).name}`;
  await runStep(activity, 'pnpm', [...filters.map((filter) => `--filter=${filter}`), 'pack', ...flags], {
    cwd: folder,
  });
}

/**
 * Goes through a tarball, so that the copy holds exactly what would be published.
 * @param {string} folder A package's.
 * @param {string} destination
 * @returns {Promise<void>}
 */
export async function copyAsPublished(folder, destination) {
  mkdirSync(destination, { recursive: true });
  await pack(folder, destination);
  const tarball = join(destination, tarballName(readManifest(folder)));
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
