// What the build scripts of packages with native code share. Each has a CMakeLists.txt, and builds in its build/.

import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { BuildError, isInstalled, run } from './shell.mjs';

/**
 * @typedef {object} NativePackage
 * @property {string} folder
 * @property {string} [variant] Names a folder within build/ for a second build.
 * @property {string[]} [platforms] Where it builds, if not on Linux alone.
 * @property {string} title How messages name it, such as "The CPU device".
 */

const BYTES_PER_COMPILER = 2 ** 30;

/**
 * @param {NativePackage} nativePackage
 * @returns {void}
 */
export function requireTools({ title, platforms = ['linux'] }) {
  if (!platforms.includes(process.platform)) {
    throw new BuildError(`${title} builds on ${platforms.join(' and ')}, not ${process.platform}.`);
  }
  const missing = [];
  if (!isInstalled('cmake')) missing.push('CMake');
  if (!process.env.CXX && !['c++', 'g++', 'clang++'].some(isInstalled)) missing.push('a C++ compiler');
  if (!isInstalled('make') && !isInstalled('ninja')) missing.push('make');
  if (missing.length === 0) return;
  throw new BuildError(
    `${title} needs ${missing.join(' and ')}. Install with one of these, and build again:\n` +
      '  sudo apt-get install cmake g++ make\n  sudo dnf install cmake gcc-c++ make',
  );
}

/**
 * The arguments that configure it. They include the folders of the Node-API headers, on which it must depend.
 *
 * @param {NativePackage} nativePackage
 * @returns {string[]}
 */
export function cmakeOptions({ folder, variant = '' }) {
  const require = createRequire(join(folder, 'package.json'));
  /** @type {(name: string) => string} */
  const folderOf = (name) => dirname(require.resolve(`${name}/package.json`));
  return [
    ...['-S', folder, '-B', join(folder, 'build', variant), '-G', isInstalled('ninja') ? 'Ninja' : 'Unix Makefiles'],
    '-DCMAKE_BUILD_TYPE=Release',
    `-DNODE_API_INCLUDE_DIR=${join(folderOf('node-api-headers'), 'include')}`,
    `-DNODE_ADDON_API_INCLUDE_DIR=${folderOf('node-addon-api')}`,
  ];
}

/**
 * For a package that needs no other library. It does nothing if the settings are those of the last time.
 *
 * @param {NativePackage} nativePackage
 * @returns {void}
 */
export function configure(nativePackage) {
  const build = join(nativePackage.folder, 'build');
  const options = cmakeOptions(nativePackage);
  const stamp = join(build, 'configured.json');
  const settings = JSON.stringify([options, process.env.CXX]);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === settings) return;

  for (const file of [stamp, join(build, 'CMakeCache.txt')]) rmSync(file, { force: true });
  const { ok, output } = run('cmake', options);
  if (!ok) throw new BuildError(`${nativePackage.title} could not be configured:\n${output}`);
  writeFileSync(stamp, settings);
}

/**
 * @param {NativePackage} nativePackage
 * @param {string} [target]
 * @returns {void}
 */
export function compile({ folder, title, variant = '' }, target = 'all') {
  const jobs = Math.max(1, Math.min(availableParallelism(), Math.floor(totalmem() / BYTES_PER_COMPILER)));
  const args = ['--build', join(folder, 'build', variant), '--target', target, '--parallel', String(jobs)];
  const { ok } = run('cmake', args, { stdio: 'inherit' });
  if (!ok) throw new BuildError(`${title} did not compile. The messages above say why.`);
}

/**
 * Replaces the file by renaming, as a running process may have the old one mapped.
 *
 * @param {string} source
 * @param {string} target
 * @returns {void}
 */
export function install(source, target) {
  const from = statSync(source);
  const to = statSync(target, { throwIfNoEntry: false });
  if (to !== undefined && to.size === from.size && to.mtimeMs >= from.mtimeMs) return;
  const partial = `${target}.${process.pid}`;
  mkdirSync(dirname(target), { recursive: true });
  copyFileSync(source, partial);
  renameSync(partial, target);
}

/**
 * Runs a build's steps, and reports a BuildError without its stack.
 *
 * @param {() => void} steps
 * @returns {void}
 */
export function runBuild(steps) {
  try {
    steps();
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}
