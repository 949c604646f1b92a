// Obtains the linters that do not come from npm. Versions are fixed, because each one formats and warns differently.

import { tryAptInstall } from '../support/apt.mjs';
import { condaProgram } from '../support/conda.mjs';
import { findProgram, runCaptured } from '../support/programs.mjs';

const ACTIONLINT_VERSION = '1.7';
const CLANG_VERSION = '14';
const RUFF_VERSION = '0.16';
const SHELLCHECK_VERSION = '0.11';

// clang-tidy also needs clang's own headers, and LLVM's omp.h since it cannot parse GCC's.
const DEBIAN_CLANG = [`clang-format-${CLANG_VERSION}`, `clang-tidy-${CLANG_VERSION}`, `libomp-${CLANG_VERSION}-dev`];
const CONDA_CLANG = ['clang-tools', `clang-${CLANG_VERSION}`, 'llvm-openmp'];

/** @returns {Promise<string>} */
export function actionlint() {
  return fromCondaForge(['actionlint'], ACTIONLINT_VERSION, 'actionlint');
}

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
  // A release that lacks this version is no failure, since conda-forge has it.
  if (!(await hasDebianClang())) await tryAptInstall(DEBIAN_CLANG);
  return (await hasDebianClang()) ? `${tool}-${CLANG_VERSION}` : fromCondaForge(CONDA_CLANG, CLANG_VERSION, tool);
}

/** @returns {Promise<boolean>} */
async function hasDebianClang() {
  if (!findProgram(['dpkg-query'])) return false;
  const { log } = await runCaptured('dpkg-query', ['--status', ...DEBIAN_CLANG]);
  return log.match(/^Status: install ok installed$/gm)?.length === DEBIAN_CLANG.length;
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
