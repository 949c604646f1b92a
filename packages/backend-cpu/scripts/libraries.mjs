// The native libraries, and the distribution's packages that hold them.

import { unpackPackages } from '../../../tools/scripts/src/native/debian.mjs';
import { BuildError, run } from '../../../tools/scripts/src/native/shell.mjs';

/**
 * By the names that cmake/libraries.cmake reports. `runtime` matches the dependencies of the development package that
 * must come with it.
 *
 * @type {Readonly<Record<string, { title: string, debian: string, fedora: string, conda: string, runtime?: RegExp }>>}
 */
const LIBRARIES = {
  onednn: {
    title: 'oneDNN 2.6 or later',
    debian: 'libdnnl-dev',
    fedora: 'onednn-devel',
    conda: 'onednn',
    runtime: /^(libdnnl\d|ocl-icd-libopencl1$)/,
  },
  highway: {
    title: 'Highway 1.0.3 or later',
    debian: 'libhwy-dev',
    fedora: 'highway-devel',
    conda: 'libhwy',
    runtime: /^libhwy\d/,
  },
  eigen: { title: 'Eigen 3', debian: 'libeigen3-dev', fedora: 'eigen3-devel', conda: 'eigen' },
};

/**
 * @param {readonly string[]} names
 * @param {string} reason
 * @returns {BuildError}
 */
export function missingLibraries(names, reason) {
  /** @type {(field: 'title' | 'debian' | 'fedora' | 'conda') => string[]} */
  const each = (field) => names.map((name) => LIBRARIES[name][field]);
  const lines = [
    `The CPU device needs ${each('title').join(', ')}. ${reason}`,
    'Install with one of these, and build again:',
    `  sudo apt-get install ${each('debian').join(' ')}    # Debian 12, Ubuntu 24.04 or later`,
    `  sudo dnf install ${each('fedora').join(' ')}`,
    '  brew install onednn highway eigen libomp && export CMAKE_PREFIX_PATH=$(brew --prefix libomp)',
    `  conda install -c conda-forge ${each('conda').join(' ')} && export CMAKE_PREFIX_PATH=$CONDA_PREFIX`,
  ];
  return new BuildError(lines.join('\n'));
}

/**
 * @param {string} name
 * @param {readonly string[]} aptOptions
 * @returns {string[]} A library's development package, and those that hold its binaries.
 */
function packagesOf(name, aptOptions) {
  const { debian, runtime } = LIBRARIES[name];
  const packages = new Set([debian]);
  for (const each of packages) {
    const { stdout } = run('apt-cache', [...aptOptions, 'depends', '--important', each]);
    for (const [, dependency] of stdout.matchAll(/Depends: (\S+)/g)) {
      if (runtime?.test(dependency)) packages.add(dependency);
    }
  }
  return [...packages];
}

/**
 * @param {readonly string[]} names
 * @returns {string[]} For each library, a prefix that holds its `include` and `lib`.
 */
export function provideLibraries(names) {
  try {
    return unpackPackages(names, packagesOf);
  } catch (error) {
    throw error instanceof BuildError ? missingLibraries(names, error.message) : error;
  }
}
