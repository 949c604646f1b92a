// Lays out what `npm install git+…` delivers: the `haft` package in bundle/, with the packages it needs in
// bundle/node_modules. They stay whole and side by side, because they find each other by name at run time and the
// addon by its place.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { copyAsPublished } from '../release/tarballs.mjs';
import { Failure } from '../support/failure.mjs';
import { ROOT } from '../support/paths.mjs';
import { readManifest, readWorkspace } from '../support/workspace.mjs';
import { buildPackages } from './build.mjs';

/** @import { Manifest, WorkspacePackage } from '../support/workspace.mjs' */

const BUNDLE = join(ROOT, 'bundle');

/** @returns {Promise<void>} */
export async function buildBundle() {
  const [haft, ...dependencies] = bundledPackages(readWorkspace(), readManifest(ROOT));
  await buildPackages([haft.folder]);
  rmSync(BUNDLE, { recursive: true, force: true });
  await copyAsPublished(haft.folder, BUNDLE);
  for (const dependency of dependencies) {
    await copyAsPublished(dependency.folder, join(BUNDLE, 'node_modules', dependency.manifest.name));
  }
}

/**
 * The `haft` package, followed by every workspace package that it needs.
 * @param {WorkspacePackage[]} workspace
 * @param {Manifest} rootManifest It must list what they need from the registry, since npm installs only that.
 * @returns {WorkspacePackage[]}
 */
export function bundledPackages(workspace, rootManifest) {
  const bundled = new Set(workspace.filter(({ manifest }) => manifest.name === 'haft'));
  for (const { manifest } of bundled) {
    for (const [name, range] of Object.entries(manifest.dependencies ?? {})) {
      const sibling = workspace.find((candidate) => candidate.manifest.name === name);
      if (sibling) {
        bundled.add(sibling);
      } else if (rootManifest.dependencies?.[name] !== range) {
        throw new Failure(`${manifest.name} needs ${name}@${range}: add it to the root package.json's dependencies.`);
      }
    }
  }
  return [...bundled];
}
