// Checks each package's manifest and source against the package order. Tests are free to import anything.

import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { findFiles, readManifest, readWorkspace } from '../support/workspace.mjs';
import { findImports } from './find-imports.mjs';
import { orderViolation, rowOf } from './package-order.mjs';

/** @import { Manifest, WorkspacePackage } from '../support/workspace.mjs' */
/** @typedef {Map<string, WorkspacePackage>} PackagesByName */

const CORE = '@haft/core';

/**
 * @param {string} root A workspace's.
 * @returns {string[]} A line for each problem, which starts with its place.
 */
export function findImportProblems(root) {
  const workspace = readWorkspace(root);
  const packages = new Map(workspace.map((member) => [member.manifest.name, member]));
  const problems = [...rootManifestProblems(readManifest(root))].map((problem) => `package.json: ${problem}`);

  for (const user of workspace) {
    for (const problem of manifestProblems(user, packages)) {
      problems.push(`${relative(root, user.folder)}/package.json: ${problem}`);
    }
    for (const file of findFiles(join(user.folder, 'src'), /\.[cm]?[jt]s$/)) {
      for (const { specifier, line } of findImports(file, readFileSync(file, 'utf8'))) {
        const reason = isPath(specifier)
          ? pathViolation(user, file, specifier)
          : nameViolation(user, specifier, packages);
        if (reason) problems.push(`${relative(root, file)}:${line}: may not import '${specifier}': ${reason}`);
      }
    }
  }
  return problems;
}

/**
 * @param {Manifest} manifest
 * @returns {Generator<string>}
 */
function* rootManifestProblems(manifest) {
  for (const [name, range] of Object.entries(allDependencies(manifest))) {
    if (range.startsWith('workspace:')) yield `may not depend on ${name}: npm could not install the root from git`;
  }
}

/**
 * @param {WorkspacePackage} user
 * @param {PackagesByName} packages
 * @returns {Generator<string>}
 */
function* manifestProblems(user, packages) {
  const { group, manifest } = user;
  if (group === 'packages' && rowOf(manifest.name) < 0) {
    yield `${manifest.name} needs a place in tools/scripts/src/lint/package-order.mjs`;
    return;
  }
  for (const name of Object.keys(allDependencies(manifest))) {
    const used = packages.get(name);
    const reason = manifest.name === CORE ? `${CORE} has no dependencies` : used && orderViolation(user, used);
    if (reason) yield `may not depend on ${name}: ${reason}`;
  }
}

/**
 * @param {WorkspacePackage} user
 * @param {string} file
 * @param {string} specifier
 * @returns {string | undefined}
 */
function pathViolation(user, file, specifier) {
  // An addon is built beside the source, not in it.
  const boundary = specifier.endsWith('.node') ? user.folder : join(user.folder, 'src');
  return resolve(dirname(file), specifier).startsWith(boundary + sep) ? undefined : "it leaves the package's source";
}

/**
 * @param {WorkspacePackage} user
 * @param {string} specifier
 * @param {PackagesByName} packages
 * @returns {string | undefined}
 */
function nameViolation(user, specifier, packages) {
  if (isBuiltin(specifier)) return user.manifest.name === CORE ? `${CORE} also runs outside Node` : undefined;

  const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
  const used = packages.get(name);
  const reason = used && (orderViolation(user, used) ?? entryPointViolation(user, used, specifier));
  if (reason) return reason;

  // Users of a published package do not get its development dependencies.
  const declared = user.group === 'packages' ? runtimeDependencies(user.manifest) : allDependencies(user.manifest);
  return name in declared ? undefined : `${name} is not among the package's dependencies`;
}

/**
 * @param {WorkspacePackage} user
 * @param {WorkspacePackage} used
 * @param {string} specifier
 * @returns {string | undefined}
 */
function entryPointViolation(user, { manifest }, specifier) {
  const subpath = `.${specifier.slice(manifest.name.length)}`;
  if (!manifest.exports?.[subpath]) return `${manifest.name} has no such entry point`;
  if (user.group === 'examples' && subpath.startsWith('./internal')) return 'examples use only public entry points';
  return undefined;
}

/**
 * @param {string} specifier
 * @returns {boolean}
 */
function isPath(specifier) {
  return specifier.startsWith('.') || specifier.startsWith('/');
}

/**
 * @param {Manifest} manifest
 * @returns {Record<string, string>}
 */
function runtimeDependencies({ dependencies, optionalDependencies, peerDependencies }) {
  return { ...dependencies, ...optionalDependencies, ...peerDependencies };
}

/**
 * @param {Manifest} manifest
 * @returns {Record<string, string>}
 */
function allDependencies(manifest) {
  return { ...runtimeDependencies(manifest), ...manifest.devDependencies };
}
