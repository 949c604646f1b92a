// Writes a release's tarballs. They are what `pnpm pack` gives, but that the CPU addon moves to a platform package.

import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/paths.mjs';
import { readManifest, readWorkspace } from '../support/workspace.mjs';
import { PLATFORMS, platformManifest, writePlatformPackage } from './platform-package.mjs';
import { copyAsPublished, pack, tarballName } from './tarballs.mjs';

/** @import { Manifest } from '../support/workspace.mjs' */

export const CPU_DEVICE = join('packages', 'backend-cpu');

/**
 * Packs the built addon for this machine's platform.
 * @param {string} destination
 * @param {string} [root] A workspace's.
 * @returns {Promise<void>}
 */
export function packPlatform(destination, root = ROOT) {
  return packStaged(destination, (staging) => writePlatformPackage(join(root, CPU_DEVICE), staging));
}

/**
 * Packs every package of a built workspace. The tarballs of other platforms must be in the destination already: the
 * release names only those that exist, since `npm ci` refuses a lockfile that lacks an optional dependency.
 * @param {string} destination
 * @param {string} [root]
 * @returns {Promise<void>}
 */
export async function packWorkspace(destination, root = ROOT) {
  await packPlatform(destination, root);
  const device = join(root, CPU_DEVICE);
  const platforms = [...PLATFORMS.keys()]
    .map((platform) => platformManifest(readManifest(device), platform))
    .filter((manifest) => existsSync(join(destination, tarballName(manifest))));
  await packStaged(destination, (staging) => writeWithoutAddon(device, platforms, staging));
  await pack(root, destination, ['./packages/*', `!./${CPU_DEVICE}`]);

  const packages = readWorkspace(root).filter(({ group }) => group === 'packages');
  writeOverrides([...packages.map(({ manifest }) => manifest), ...platforms], destination);
}

/**
 * @param {string} destination
 * @param {(staging: string) => void | Promise<void>} write Lays out a package.
 * @returns {Promise<void>}
 */
async function packStaged(destination, write) {
  mkdirSync(destination, { recursive: true });
  const staging = mkdtempSync(join(tmpdir(), 'haft-pack-'));
  try {
    await write(staging);
    await pack(staging, destination);
  } finally {
    rmSync(staging, { recursive: true });
  }
}

/**
 * @param {string} device
 * @param {Manifest[]} platforms
 * @param {string} staging
 * @returns {Promise<void>}
 */
async function writeWithoutAddon(device, platforms, staging) {
  await copyAsPublished(device, staging);
  // pnpm adds the workspace's licence only to a package that holds no other.
  renameSync(join(staging, 'dist', 'native', 'LICENSE'), join(staging, 'LICENSE'));
  rmSync(join(staging, 'dist', 'native'), { recursive: true });
  const optionalDependencies = Object.fromEntries(platforms.map(({ name, version }) => [name, version]));
  const manifest = { ...readManifest(staging), optionalDependencies };
  writeFileSync(join(staging, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
}

/**
 * pnpm asks the registry for a tarball's dependencies, even those whose tarballs it is given too.
 * @param {Manifest[]} manifests
 * @param {string} destination
 * @returns {void}
 */
function writeOverrides(manifests, destination) {
  const lines = manifests.map(
    (manifest) => `  "${manifest.name}": ${JSON.stringify(`file:${join(destination, tarballName(manifest))}`)}`,
  );
  writeFileSync(join(destination, 'overrides.yaml'), ['overrides:', ...lines, ''].join('\n'));
}
