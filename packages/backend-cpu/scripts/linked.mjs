// Puts the addon's modules in a folder with the libraries that they need, which they then find beside themselves.

import { basename, join } from 'node:path';
import { install } from '../../../tools/scripts/src/native/cmake.mjs';
import { BuildError, run } from '../../../tools/scripts/src/native/shell.mjs';

/** Libraries that a machine with Node cannot be assumed to have. */
const BUNDLED = /^lib(dnnl|hwy|OpenCL|gomp|omp|tbb)\./;

/**
 * @param {string[]} modules
 * @param {string[]} folders Where CMake found libraries.
 * @param {string} output
 * @returns {string[]} The libraries' original paths.
 */
export function installWithLibraries(modules, folders, output) {
  const isMac = process.platform === 'darwin';
  const needed = modules.flatMap((module) => (isMac ? machOLibraries(module) : elfLibraries(module, folders)));
  const libraries = [...new Set(needed)];
  for (const file of [...libraries, ...modules]) {
    const copy = join(output, basename(file));
    install(file, copy);
    if (isMac) relinkMachO(copy);
  }
  return libraries;
}

/**
 * @param {string} module
 * @param {string[]} folders
 * @returns {string[]}
 */
function elfLibraries(module, folders) {
  const { stdout } = run('ldd', [module], { env: { ...process.env, LD_LIBRARY_PATH: folders.join(':') } });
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
