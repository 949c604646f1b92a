// Reads the workspace's packages and files without pnpm or git, either of which may be absent.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.mjs';

/**
 * @typedef {object} Manifest The fields of a package.json that the scripts read.
 * @property {string} name
 * @property {string} [version]
 * @property {string} [license]
 * @property {string} [description]
 * @property {string} [packageManager]
 * @property {{ node: string }} [engines]
 * @property {Record<string, string | { default: string, browser?: string }>} [exports]
 * @property {Record<string, string>} [dependencies]
 * @property {Record<string, string>} [optionalDependencies]
 * @property {Record<string, string>} [peerDependencies]
 * @property {Record<string, { optional?: boolean }>} [peerDependenciesMeta]
 * @property {Record<string, string>} [devDependencies]
 */

/** @typedef {{ group: (typeof GROUPS)[number], folder: string, manifest: Manifest }} WorkspacePackage */

const GROUPS = /** @type {const} */ (['packages', 'examples', 'tools']);
const GENERATED_FOLDERS = new Set(['node_modules', 'dist', 'build', 'bundle']);

/**
 * @param {string} folder
 * @returns {Manifest}
 */
export function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}

/**
 * Every package of the workspace but the root.
 * @param {string} [root]
 * @returns {WorkspacePackage[]}
 */
export function readWorkspace(root = ROOT) {
  return GROUPS.filter((group) => existsSync(join(root, group))).flatMap((group) =>
    readdirSync(join(root, group))
      .map((name) => join(root, group, name))
      .filter((folder) => existsSync(join(folder, 'package.json')))
      .map((folder) => ({ group, folder, manifest: readManifest(folder) })),
  );
}

/**
 * The paths of the files under a folder whose names match, leaving out hidden and generated folders.
 * @param {string} folder
 * @param {RegExp} namePattern
 * @returns {string[]}
 */
export function findFiles(folder, namePattern) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return namePattern.test(entry.name) ? [path] : [];
    return entry.name.startsWith('.') || GENERATED_FOLDERS.has(entry.name) ? [] : findFiles(path, namePattern);
  });
}
