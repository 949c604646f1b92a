// Unpacks the distribution's packages into a cache, without root.

import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { BuildError, isInstalled, run } from './shell.mjs';

/** @typedef {(name: string, aptOptions: readonly string[]) => string[]} PackagesOf The packages that make up `name`. */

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
 * Unpacks in `workFolder` and then renames, so that `target` is either complete or absent.
 *
 * @param {readonly string[]} packages
 * @param {readonly string[]} aptOptions
 * @param {string} workFolder
 * @param {string} target
 * @returns {void}
 */
function unpack(packages, aptOptions, workFolder, target) {
  const downloads = mkdtempSync(join(workFolder, 'downloads-'));
  const unpacked = `${downloads}-unpacked`;
  const download = run('apt-get', [...aptOptions, 'download', ...packages], { cwd: downloads });
  if (!download.ok) throw new BuildError(`Downloading it failed:\n${download.output}`);
  for (const archive of readdirSync(downloads)) {
    const extraction = run('dpkg-deb', ['-x', join(downloads, archive), unpacked]);
    if (!extraction.ok) throw new BuildError(`Unpacking it failed:\n${extraction.output}`);
  }
  try {
    renameSync(unpacked, target);
  } catch (error) {
    // Another build may have got there first.
    if (!existsSync(target)) throw error;
  }
}

/**
 * Fetches what the cache lacks. Throws a BuildError with the reason if it cannot.
 *
 * @param {readonly string[]} names
 * @param {PackagesOf} packagesOf
 * @returns {string[]} For each name, a prefix that stands for /usr.
 */
export function unpackPackages(names, packagesOf) {
  const cache = cacheFolder();
  const absent = names.filter((name) => !existsSync(join(cache, name)));
  if (absent.length > 0) {
    if (!isInstalled('apt-get') || !isInstalled('dpkg-deb')) {
      throw new BuildError('This system has no apt to fetch them with.');
    }
    console.error(`Fetching ${absent.join(', ')} into ${cache}`);
    mkdirSync(cache, { recursive: true });
    const workFolder = mkdtempSync(join(dirname(cache), 'fetching-'));
    try {
      const aptOptions = updatePackageLists(workFolder);
      for (const name of absent) unpack(packagesOf(name, aptOptions), aptOptions, workFolder, join(cache, name));
    } finally {
      rmSync(workFolder, { recursive: true, force: true });
    }
  }
  return names.map((name) => join(cache, name, 'usr'));
}
