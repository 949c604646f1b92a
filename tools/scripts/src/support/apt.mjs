import { findProgram, runCaptured } from './programs.mjs';

/**
 * Installs Debian's packages if this process may. It reports no failure, so look for the programs afterwards.
 * @param {string[]} packages
 * @returns {Promise<void>}
 */
export async function tryAptInstall(packages) {
  if (process.getuid?.() !== 0 || !findProgram(['apt-get'])) return;
  console.error(`Installing ${packages.join(', ')}...`);
  await runCaptured('apt-get', ['update']);
  await runCaptured('apt-get', ['install', '--yes', '--no-install-recommends', '--no-remove', ...packages], {
    env: { DEBIAN_FRONTEND: 'noninteractive' },
  });
}
