// Builds the addon in build/, and puts it in dist/native/ with the libraries that it needs and their licences.

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cmakeOptions, compile, install, requireTools, runBuild } from '../../../tools/scripts/src/native/cmake.mjs';
import { BuildError, run } from '../../../tools/scripts/src/native/shell.mjs';
import { missingLibraries, provideLibraries } from './libraries.mjs';
import { copyLicenses } from './licenses.mjs';
import { installWithLibraries } from './linked.mjs';

const PACKAGE = dirname(dirname(fileURLToPath(import.meta.url)));
const BUILD = join(PACKAGE, 'build');
const OUTPUT = join(PACKAGE, 'dist', 'native');
const MODULES = ['haft_cpu.node', 'haft_onednn.so'].map((name) => join(BUILD, name));
const DEVICE = { folder: PACKAGE, title: 'The CPU device', platforms: ['linux', 'darwin'] };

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
  const options = cmakeOptions(DEVICE);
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
function bundle() {
  const folders = foundPaths().flatMap((path) => (path.endsWith('.so') ? [dirname(path)] : []));
  const libraries = installWithLibraries(MODULES, folders, OUTPUT);
  const compiledIn = [
    ...foundPaths().filter((path) => basename(path) === 'eigen3'),
    join(PACKAGE, 'node_modules', 'node-addon-api'),
  ];
  copyLicenses([...libraries, ...compiledIn], join(OUTPUT, 'licenses'));
  install(join(PACKAGE, '..', '..', 'LICENSE'), join(OUTPUT, 'LICENSE'));
}

runBuild(() => {
  requireTools(DEVICE);
  configure();
  compile(DEVICE);
  bundle();
});
