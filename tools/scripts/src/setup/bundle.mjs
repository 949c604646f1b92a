// Lays out what `npm install git+…` delivers: the `haft` package in bundle/, with the packages it needs in
// bundle/node_modules. They stay whole and side by side, because they find each other by name at run time and the
// addon by its place.

import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../support/failure.mjs';
import { ROOT } from '../support/paths.mjs';
import { runStep } from '../support/programs.mjs';
import { readManifest, readWorkspace } from '../support/workspace.mjs';
import { buildPackages } from './build.mjs';

/** @import { Manifest, WorkspacePackage } from '../support/workspace.mjs' */

const BUNDLE = join(ROOT, 'bundle');

/** @returns {Promise<void>} */
export async function buildBundle() {
  const [haft, ...dependencies] = bundledPackages(readWorkspace(), readManifest(ROOT));
  await buildPackages([haft.folder]);
  rmSync(BUNDLE, { recursive: true, force: true });
  await unpackInto(BUNDLE, haft);
  for (const dependency of dependencies) {
    await unpackInto(join(BUNDLE, 'node_modules', dependency.manifest.name), dependency);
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

/**
 * Goes through a tarball, so that the bundle holds exactly what would be published.
 * @param {string} destination
 * @param {WorkspacePackage} workspacePackage
 * @returns {Promise<void>}
 */
async function unpackInto(destination, { folder, manifest }) {
  const activity = `Bundling ${manifest.name}`;
  mkdirSync(destination, { recursive: true });
  // Each flag overrides a setting that pnpm could inherit from the npm that runs this script.
  const flags = ['--pack-destination', destination, '--config.dry-run=false', '--loglevel=info'];
  await runStep(activity, 'pnpm', ['pack', ...flags], { cwd: folder });
  const [tarball] = readdirSync(destination);
  const unpack = ['-xzf', tarball, '--strip-components=1'];
  await runStep(activity, 'tar', unpack, { cwd: destination });
  rmSync(join(destination, tarball));
}
