// Puts the addon in a folder with the libraries that it needs, which it then finds beside itself.

import { basename, join } from 'node:path';
import { install } from '../../../tools/scripts/src/native/cmake.mjs';
import { BuildError, run } from '../../../tools/scripts/src/native/shell.mjs';

/** Libraries that a machine with Node cannot be assumed to have. */
const BUNDLED = /^lib(dnnl|hwy|OpenCL|gomp|omp|tbb)\./;

/**
 * @param {string} addon
 * @param {string[]} folders Where CMake found libraries.
 * @param {string} output
 * @returns {string[]} The libraries' original paths.
 */
export function installWithLibraries(addon, folders, output) {
  const isMac = process.platform === 'darwin';
  const libraries = isMac ? machOLibraries(addon) : elfLibraries(addon, folders);
  for (const file of [...libraries, addon]) {
    const copy = join(output, basename(file));
    install(file, copy);
    if (isMac) relinkMachO(copy);
  }
  return libraries;
}

/**
 * @param {string} addon
 * @param {string[]} folders
 * @returns {string[]}
 */
function elfLibraries(addon, folders) {
  const { stdout } = run('ldd', [addon], { env: { ...process.env, LD_LIBRARY_PATH: folders.join(':') } });
  return [...stdout.matchAll(/^\s*(\S+) => (.+?)(?: \(0x\w+\))?$/gm)].flatMap(([, name, path]) => {
    if (path !== 'not found') return BUNDLED.test(name) ? [path] : [];
    throw new BuildError(`The CPU device needs ${name}. Install its package, and build again.`);
  });
}

/**
 * @param {string} file
 * @returns {string[]} The names by which it refers to bundled libraries. Homebrew's are absolute paths.
 */
function machOLibraries(file) {
  const { stdout } = run('otool', ['-L', file]);
  return [...stdout.matchAll(/^\s+(.+?) \(/gm)].map(([, path]) => path).filter((path) => BUNDLED.test(basename(path)));
}

/**
 * A Mach-O file names each library by its path, so an rpath is not enough. The change voids its signature.
 * @param {string} file
 * @returns {void}
 */
function relinkMachO(file) {
  const changes = machOLibraries(file).flatMap((path) => ['-change', path, `@loader_path/${basename(path)}`]);
  const commands = [
    ['chmod', 'u+w', file],
    ['install_name_tool', ...changes, file],
    ['codesign', '--force', '--sign', '-', file],
  ];
  for (const [program, ...args] of commands) {
    const { ok, output } = run(program, args);
    if (!ok) throw new BuildError(`${program} failed on ${file}:\n${output}`);
  }
}
