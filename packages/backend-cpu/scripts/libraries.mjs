// Unpacks the distribution's packages of the native libraries into a cache, without root.

import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { BuildError, isInstalled, run } from '../../../tools/scripts/src/native/shell.mjs';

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
    `  conda install -c conda-forge ${each('conda').join(' ')} && export CMAKE_PREFIX_PATH=$CONDA_PREFIX`,
  ];
  return new BuildError(lines.join('\n'));
}

/** @returns {string} A folder for this release of this distribution, whose packages fit no other. */
function cacheFolder() {
  const release = existsSync('/etc/os-release') ? readFileSync('/etc/os-release', 'utf8') : '';
  const fields = ['ID', 'VERSION_ID'].map(
    (key) => release.match(new RegExp(`^${key}="?([\\w.-]+)`, 'm'))?.[1] ?? 'any',
  );
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return join(cache, 'haft', 'libraries', [...fields, process.arch].join('-'));
}

/**
 * Fetches package lists into `folder`, as the machine's own may be missing or stale.
 *
 * @param {string} folder
 * @returns {string[]} The options that make apt use them.
 */
function updatePackageLists(folder) {
  for (const part of ['lists', 'cache/archives']) mkdirSync(join(folder, part, 'partial'), { recursive: true });
  const settings = [
    `Dir::State::Lists=${join(folder, 'lists')}`,
    `Dir::Cache=${join(folder, 'cache')}`,
    'Debug::NoLocking=true',
    'Acquire::Languages=none',
    'Acquire::Retries=3',
  ];
  const options = settings.flatMap((setting) => ['-o', setting]);
  // One unreachable source fails the update, yet the others may hold the packages. The download will tell.
  run('apt-get', [...options, 'update']);
  return options;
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
 * Unpacks in `workFolder` and then renames, so that `target` is either complete or absent.
 *
 * @param {string} name
 * @param {readonly string[]} aptOptions
 * @param {string} workFolder
 * @param {string} target
 * @returns {void}
 */
function unpack(name, aptOptions, workFolder, target) {
  const downloads = join(workFolder, name);
  const unpacked = join(workFolder, `${name}-unpacked`);
  mkdirSync(downloads);
  const download = run('apt-get', [...aptOptions, 'download', ...packagesOf(name, aptOptions)], { cwd: downloads });
  if (!download.ok) throw missingLibraries([name], `Downloading it failed:\n${download.output}`);
  for (const archive of readdirSync(downloads)) {
    const extraction = run('dpkg-deb', ['-x', join(downloads, archive), unpacked]);
    if (!extraction.ok) throw missingLibraries([name], `Unpacking it failed:\n${extraction.output}`);
  }
  try {
    renameSync(unpacked, target);
  } catch (error) {
    // Another build may have got there first.
    if (!existsSync(target)) throw error;
  }
}

/**
 * @param {readonly string[]} names
 * @returns {string[]} For each library, a prefix that holds its `include` and `lib`.
 */
export function provideLibraries(names) {
  const cache = cacheFolder();
  const absent = names.filter((name) => !existsSync(join(cache, name)));
  if (absent.length > 0) {
    if (!isInstalled('apt-get') || !isInstalled('dpkg-deb')) {
      throw missingLibraries(absent, 'This system has no apt to fetch them with.');
    }
    console.log(`Fetching ${absent.map((name) => LIBRARIES[name].debian).join(', ')} into ${cache}`);
    mkdirSync(cache, { recursive: true });
    const workFolder = mkdtempSync(join(dirname(cache), 'fetching-'));
    try {
      const aptOptions = updatePackageLists(workFolder);
      for (const name of absent) unpack(name, aptOptions, workFolder, join(cache, name));
    } finally {
      rmSync(workFolder, { recursive: true, force: true });
    }
  }
  return names.map((name) => join(cache, name, 'usr'));
}
