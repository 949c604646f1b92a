import { Failure } from '../support/failure.mjs';
import { runCaptured, runStep } from '../support/programs.mjs';
import { readTarballs } from './tarballs.mjs';

/** @import { Manifest } from '../support/workspace.mjs' */
/** @typedef {{ path: string, manifest: Manifest }} Tarball */

/**
 * Publishes each tarball whose version the registry lacks. A package comes after those that it needs, so a release
 * that stops halfway leaves nothing that cannot be installed, and can be run again.
 * @param {string} folder
 * @param {string} registry
 * @param {NodeJS.ProcessEnv} [env] For npm.
 * @returns {Promise<string[]>} Each as `name@version`.
 */
export async function publishTarballs(folder, registry, env) {
  const tarballs = await readTarballs(folder);
  if (tarballs.length === 0) throw new Failure(`${folder} holds no tarball. Write them with: npm run pack:release`);
  // A registry that the user has set for the scope would otherwise win.
  const flags = [`--registry=${registry}`, `--@haft:registry=${registry}`, '--loglevel=warn'];
  const published = [];
  for (const { path, manifest } of dependenciesFirst(tarballs)) {
    const id = `${manifest.name}@${manifest.version}`;
    const { status, log } = await runCaptured('npm', ['view', id, 'version', ...flags], { cwd: folder, env });
    if (status === 0 && log.split('\n').includes(manifest.version ?? '')) continue;
    if (status !== 0 && !log.includes('E404'))
      throw new Failure(`${log}\n${registry} did not say whether it has ${id}.`);
    await runStep(`Publishing ${id}`, 'npm', ['publish', path, '--access=public', ...flags], { cwd: folder, env });
    published.push(id);
  }
  return published;
}

/**
 * @param {Tarball[]} tarballs
 * @returns {Set<Tarball>}
 */
function dependenciesFirst(tarballs) {
  /** @type {Set<Tarball>} */
  const ordered = new Set();
  /** @param {Tarball} tarball */
  function add(tarball) {
    if (ordered.has(tarball)) return;
    const needed = { ...tarball.manifest.dependencies, ...tarball.manifest.optionalDependencies };
    tarballs.filter(({ manifest }) => manifest.name in needed).forEach(add);
    ordered.add(tarball);
  }
  tarballs.forEach(add);
  return ordered;
}
