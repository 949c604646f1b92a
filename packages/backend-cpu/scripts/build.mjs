// Builds the addon in build/, and puts it in dist/native/ with the libraries that it needs.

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
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { missingLibraries, provideLibraries } from './libraries.mjs';
import { BuildError, isInstalled, run } from './shell.mjs';

const PACKAGE = dirname(dirname(fileURLToPath(import.meta.url)));
const BUILD = join(PACKAGE, 'build');
const OUTPUT = join(PACKAGE, 'dist', 'native');
const ADDON = 'haft_cpu.node';
/** Libraries that a machine with Node cannot be assumed to have. */
const BUNDLED = /^lib(dnnl|hwy|OpenCL|gomp|omp|tbb)\./;
const BYTES_PER_COMPILER = 2 ** 30;

/** @returns {void} */
function requireTools() {
  if (process.platform !== 'linux') throw new BuildError(`The CPU device builds on Linux, not ${process.platform}.`);
  const missing = [];
  if (!isInstalled('cmake')) missing.push('CMake');
  if (!process.env.CXX && !['c++', 'g++', 'clang++'].some(isInstalled)) missing.push('a C++ compiler');
  if (!isInstalled('make') && !isInstalled('ninja')) missing.push('make');
  if (missing.length === 0) return;
  throw new BuildError(
    `The CPU device needs ${missing.join(' and ')}. Install with one of these, and build again:\n` +
      '  sudo apt-get install cmake g++ make\n  sudo dnf install cmake gcc-c++ make',
  );
}

/** @returns {string[]} */
function cmakeOptions() {
  const require = createRequire(import.meta.url);
  /** @type {(name: string) => string} */
  const folderOf = (name) => dirname(require.resolve(`${name}/package.json`));
  return [
    ...['-S', PACKAGE, '-B', BUILD, '-G', isInstalled('ninja') ? 'Ninja' : 'Unix Makefiles'],
    '-DCMAKE_BUILD_TYPE=Release',
    `-DNODE_API_INCLUDE_DIR=${join(folderOf('node-api-headers'), 'include')}`,
    `-DNODE_ADDON_API_INCLUDE_DIR=${folderOf('node-addon-api')}`,
  ];
}

/**
 * Configures afresh, so that nothing found earlier is taken for granted.
 *
 * @param {readonly string[]} options
 * @returns {string[]} The libraries that CMake did not find.
 */
function tryConfigure(options) {
  const report = join(BUILD, 'missing-libraries.txt');
  for (const file of [report, join(BUILD, 'CMakeCache.txt')]) rmSync(file, { force: true });
  const { ok, output } = run('cmake', options);
  if (ok) return [];
  const missing = existsSync(report) ? readFileSync(report, 'utf8') : '';
  if (missing === '') throw new BuildError(`CMake could not configure the CPU device:\n${output}`);
  return missing.split(';');
}

/** @returns {string[]} The paths of the libraries and headers that CMake found. */
function foundPaths() {
  const cache = join(BUILD, 'CMakeCache.txt');
  const entries = existsSync(cache) ? readFileSync(cache, 'utf8') : '';
  return [...entries.matchAll(/^(?:ONEDNN|HIGHWAY|EIGEN)_\w+:\w+=(.+)$/gm)].map(([, path]) => path);
}

/** @returns {void} */
function configure() {
  const options = cmakeOptions();
  const stamp = join(BUILD, 'configured.json');
  const settings = JSON.stringify([options, process.env.CXX, process.env.CMAKE_PREFIX_PATH]);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === settings && foundPaths().every(existsSync)) return;

  rmSync(stamp, { force: true });
  const missing = tryConfigure(options);
  if (missing.length > 0) {
    const stillMissing = tryConfigure([...options, `-DCMAKE_PREFIX_PATH=${provideLibraries(missing).join(';')}`]);
    if (stillMissing.length > 0) throw missingLibraries(stillMissing, "This distribution's own is too old.");
  }
  writeFileSync(stamp, settings);
}

/** @returns {void} */
function compile() {
  const jobs = Math.max(1, Math.min(availableParallelism(), Math.floor(totalmem() / BYTES_PER_COMPILER)));
  const { ok } = run('cmake', ['--build', BUILD, '--parallel', String(jobs)], { stdio: 'inherit' });
  if (!ok) throw new BuildError('The CPU device did not compile. The messages above say why.');
}

/**
 * Replaces the file by renaming, as a running process may have the old one mapped.
 *
 * @param {string} source
 * @returns {void}
 */
function install(source) {
  const target = join(OUTPUT, basename(source));
  const from = statSync(source);
  const to = statSync(target, { throwIfNoEntry: false });
  if (to !== undefined && to.size === from.size && to.mtimeMs >= from.mtimeMs) return;
  const partial = `${target}.${process.pid}`;
  copyFileSync(source, partial);
  renameSync(partial, target);
}

/** @returns {void} */
function bundle() {
  const addon = join(BUILD, ADDON);
  const folders = foundPaths().flatMap((path) => (path.endsWith('.so') ? [dirname(path)] : []));
  const { stdout } = run('ldd', [addon], { env: { ...process.env, LD_LIBRARY_PATH: folders.join(':') } });
  mkdirSync(OUTPUT, { recursive: true });
  for (const [, name, path] of stdout.matchAll(/^\s*(\S+) => (.+?)(?: \(0x\w+\))?$/gm)) {
    if (path === 'not found')
      throw new BuildError(`The CPU device needs ${name}. Install its package, and build again.`);
    if (BUNDLED.test(name)) install(path);
  }
  install(addon);
}

try {
  requireTools();
  configure();
  compile();
  bundle();
} catch (error) {
  if (!(error instanceof BuildError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
