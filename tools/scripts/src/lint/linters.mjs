import { join } from 'node:path';
import { Failure } from '../support/failure.mjs';
import { installedBinary, ROOT } from '../support/paths.mjs';
import { runInForeground } from '../support/programs.mjs';
import { findFiles } from '../support/workspace.mjs';
import { checkWithClangTidy } from './clang-tidy.mjs';
import { actionlint, clangTool, ruff, shellcheck } from './tools.mjs';

/**
 * @typedef {object} Linter Each function resolves to whether all is well.
 * @property {string} name
 * @property {() => Promise<boolean>} check
 * @property {() => Promise<boolean>} [fix]
 */

/** @type {Linter[]} The quickest come first. */
const LINTERS = [
  {
    name: 'biome',
    check: () => passes(installedBinary('biome'), ['check', '--error-on-warnings']),
    fix: () => passes(installedBinary('biome'), ['check', '--write']),
  },
  { name: 'imports', check: checkImports },
  {
    name: 'ruff',
    check: () => runRuff(['check'], ['format', '--check']),
    fix: () => runRuff(['check', '--fix'], ['format']),
  },
  { name: 'shellcheck', check: runShellcheck },
  { name: 'actionlint', check: runActionlint },
  {
    name: 'clang-format',
    check: () => runClangFormat(['--dry-run', '--Werror']),
    fix: () => runClangFormat(['-i']),
  },
  { name: 'clang-tidy', check: checkWithClangTidy },
];

/**
 * @param {string[]} names None means all.
 * @returns {Linter[]}
 */
export function selectLinters(names) {
  const known = LINTERS.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Failure(`There is no linter "${unknown}". Choose from: ${known.join(', ')}.`);
  return LINTERS.filter(({ name }) => names.length === 0 || names.includes(name));
}

/** @returns {Promise<boolean>} */
async function checkImports() {
  // Loaded late, because it needs TypeScript, which a fresh clone does not have yet.
  const { findImportProblems } = await import('./imports.mjs');
  const problems = findImportProblems(ROOT);
  for (const problem of problems) console.error(problem);
  return problems.length === 0;
}

/**
 * @param {string[][]} commands
 * @returns {Promise<boolean>}
 */
async function runRuff(...commands) {
  const program = await ruff();
  const results = [];
  for (const command of commands) results.push(await passes(program, [...command, ...findFiles(ROOT, /\.py$/)]));
  return results.every(Boolean);
}

/** @returns {Promise<boolean>} */
async function runShellcheck() {
  return passes(await shellcheck(), [join(ROOT, '.ci', 'run'), ...findFiles(ROOT, /\.sh$/)]);
}

/** @returns {Promise<boolean>} */
async function runActionlint() {
  const workflows = findFiles(join(ROOT, '.github', 'workflows'), /\.yml$/);
  return passes(await actionlint(), [`-shellcheck=${await shellcheck()}`, ...workflows]);
}

/**
 * @param {string[]} flags
 * @returns {Promise<boolean>}
 */
async function runClangFormat(flags) {
  const files = findFiles(ROOT, /\.(c|cc|cpp|h|hpp)$/);
  // Given no files, it would wait for standard input.
  return files.length === 0 || passes(await clangTool('clang-format'), [...flags, ...files]);
}

/**
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<boolean>}
 */
async function passes(program, args) {
  return (await runInForeground(program, args)) === 0;
}
