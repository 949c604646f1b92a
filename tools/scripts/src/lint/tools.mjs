// Obtains the linters that do not come from npm. Versions are fixed, because each one formats and warns differently.

import { condaProgram } from '../support/conda.mjs';
import { findProgram, runCaptured } from '../support/programs.mjs';

const CLANG_VERSION = '14';
const RUFF_VERSION = '0.16';
const SHELLCHECK_VERSION = '0.11';

/** @returns {Promise<string>} */
export function ruff() {
  return fromCondaForge(['ruff'], RUFF_VERSION, 'ruff');
}

/** @returns {Promise<string>} */
export function shellcheck() {
  return fromCondaForge(['shellcheck'], SHELLCHECK_VERSION, 'shellcheck');
}

/**
 * Debian's build if it is installed or can be, and otherwise conda-forge's, which needs no root.
 * @param {'clang-format' | 'clang-tidy'} tool
 * @returns {Promise<string>}
 */
export async function clangTool(tool) {
  const debianName = `${tool}-${CLANG_VERSION}`;
  if (!findProgram([debianName]) && process.getuid?.() === 0 && findProgram(['apt-get'])) {
    console.error(`Installing ${debianName}...`);
    // A release that lacks this version is no failure, since conda-forge has it.
    await runCaptured('apt-get', ['update']);
    await runCaptured('apt-get', ['install', '--yes', '--no-install-recommends', debianName], {
      env: { DEBIAN_FRONTEND: 'noninteractive' },
    });
  }
  // clang-tidy needs the compiler's own headers, which come with clang.
  return findProgram([debianName]) ?? fromCondaForge(['clang', 'clang-tools'], CLANG_VERSION, tool);
}

/**
 * @param {string[]} names
 * @param {string} version
 * @param {string} program
 * @returns {Promise<string>}
 */
function fromCondaForge(names, version, program) {
  const packages = names.map((name) => `${name}=${version}`);
  return condaProgram({ environment: `linters/${names[0]}-${version}`, packages, program });
}
