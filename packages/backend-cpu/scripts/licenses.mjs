// Copies the licences of what the addon contains or comes with, from where its package manager put them.

import { existsSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { install } from '../../../tools/scripts/src/native/cmake.mjs';

/** For each library, what Debian and Fedora may call its package. */
const PACKAGE_NAMES = new Map([
  ['libdnnl', /^(libdnnl\d|onednn$)/],
  ['libhwy', /^(libhwy\d|highway$)/],
  ['libOpenCL', /^ocl-icd/],
  ['libgomp', /^(libgomp1|libgcc)$/],
  ['libomp', /^libomp/],
  ['libtbb', /^(libtbb\d|tbb$)/],
  ['eigen3', /^(libeigen3-dev|eigen3-devel)$/],
]);
const LICENSE_FILE = /^(copyright|LICENSE|COPYING|THIRD-PARTY)/;
/** Debian's copyright files only refer to the texts of these. */
const COMMON_LICENSE = /\/usr\/share\/common-licenses\/[\w.-]*\w/g;

/**
 * @param {string} folder
 * @param {RegExp | undefined} pattern
 * @returns {string[]}
 */
function pathsIn(folder, pattern) {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => pattern?.test(name)).map((name) => join(folder, name));
}

/**
 * Looks upwards for the installation's prefix. Homebrew and npm put a licence in that folder itself.
 * @param {string} name
 * @param {string} path
 * @returns {string[]}
 */
function findLicenses(name, path) {
  const real = realpathSync(path);
  const start = statSync(real).isDirectory() ? real : dirname(real);
  for (const prefix of [start, dirname(start), dirname(dirname(start))]) {
    const shared = ['doc', 'licenses'].flatMap((kind) => pathsIn(join(prefix, 'share', kind), PACKAGE_NAMES.get(name)));
    const files = [...shared, prefix].flatMap((folder) => pathsIn(folder, LICENSE_FILE));
    if (files.length > 0) return files;
  }
  return [];
}

/**
 * Makes a folder for each library whose licence is found. Packing refuses an addon that lacks one.
 * @param {readonly string[]} libraries The path of each one's binary, or of the folder of its headers.
 * @param {string} target
 * @returns {void}
 */
export function copyLicenses(libraries, target) {
  rmSync(target, { recursive: true, force: true });
  for (const path of libraries) {
    const [name] = basename(path).split('.');
    const files = findLicenses(name, path);
    const common = files.flatMap((file) => readFileSync(file, 'utf8').match(COMMON_LICENSE) ?? []);
    for (const file of [...files, ...common.filter(existsSync)]) install(file, join(target, name, basename(file)));
  }
}
