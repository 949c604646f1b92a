// Checks what set-up cannot fetch by itself, so that a failure comes early and says what to type.

import { Failure } from '../support/failure.mjs';
import { findProgram } from '../support/programs.mjs';

/** @typedef {{ title: string, programs: string[], apt: string, dnf: string, macos: string }} BuildTool */

/**
 * @param {string} version Such as "20.19.0".
 * @returns {void}
 */
export function checkNodeVersion(version) {
  const [major, minor] = version.split('.').map(Number);
  // These are the versions whose `require` loads an ES module.
  if ((major === 20 && minor >= 19) || (major === 22 && minor >= 12) || major > 22) return;
  throw new Failure(
    `Haft needs Node 20 from 20.19, or 22.12 or later, and this is ${version}.\n` +
      'Get a newer one from https://nodejs.org or, if you use nvm, type:\n  nvm install --lts',
  );
}

/**
 * @param {NodeJS.ProcessEnv} [env]
 * @param {NodeJS.Platform} [platform]
 * @returns {void}
 */
export function checkBuildTools(env = process.env, platform = process.platform) {
  // CXX may carry flags, or start with a launcher such as ccache.
  const chosenCompiler = env.CXX?.trim().split(/\s+/)[0];
  if (chosenCompiler && !findProgram([chosenCompiler], env)) {
    throw new Failure(`CXX names ${chosenCompiler}, which is not installed. To use the default, type:\n  unset CXX`);
  }

  const missing = buildTools(chosenCompiler).filter(({ programs }) => !findProgram(programs, env));
  if (missing.length === 0) return;
  throw new Failure(
    `Building Haft needs ${missing.map(({ title }) => title).join(' and ')}, not found on PATH. Type:\n` +
      installCommands(missing, env, platform)
        .map((command) => `  ${command}`)
        .join('\n'),
  );
}

/**
 * @param {string | undefined} chosenCompiler
 * @returns {BuildTool[]}
 */
function buildTools(chosenCompiler) {
  const compilers = chosenCompiler ? [chosenCompiler] : ['c++', 'g++', 'clang++'];
  return [
    { title: 'a C++ compiler', programs: compilers, apt: 'g++', dnf: 'gcc-c++', macos: 'xcode-select --install' },
    { title: 'CMake', programs: ['cmake'], apt: 'cmake', dnf: 'cmake', macos: 'brew install cmake' },
    { title: 'make', programs: ['make', 'ninja'], apt: 'make', dnf: 'make', macos: 'xcode-select --install' },
  ];
}

/**
 * @param {BuildTool[]} tools
 * @param {NodeJS.ProcessEnv} env
 * @param {NodeJS.Platform} platform
 * @returns {string[]}
 */
function installCommands(tools, env, platform) {
  if (platform === 'darwin') return [...new Set(tools.map(({ macos }) => macos))];
  if (findProgram(['dnf'], env)) return [`sudo dnf install ${tools.map(({ dnf }) => dnf).join(' ')}`];
  return [`sudo apt-get install ${tools.map(({ apt }) => apt).join(' ')}`];
}
