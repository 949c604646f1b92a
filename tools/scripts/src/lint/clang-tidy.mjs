// Runs clang-tidy on all cores, and skips a file that passed before with the same headers, flags and checks.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';
import { buildPackages } from '../setup/build.mjs';
import { Failure } from '../support/failure.mjs';
import { CHECKOUT_CACHE, ROOT } from '../support/paths.mjs';
import { runCaptured } from '../support/programs.mjs';
import { findFiles, readWorkspace } from '../support/workspace.mjs';
import { clangTool } from './tools.mjs';

/** @typedef {{ file: string, buildFolder: string, passMarker: string }} Job */

/** C files are programs that tests and examples compile for themselves, so no flags are recorded for them. */
const SOURCE_FILE = /\.(cc|cpp)$/;
const SHARED_INPUT = /\.(h|hpp|inc)$|^\.clang-tidy$/;
const PASS_MARKERS = join(CHECKOUT_CACHE, 'clang-tidy');

/** @returns {Promise<boolean>} Whether every file passed. */
export async function checkWithClangTidy() {
  const folders = readWorkspace()
    .map(({ folder }) => folder)
    .filter((folder) => findFiles(folder, SOURCE_FILE).length > 0);
  if (folders.length === 0) return true;

  // The build records each file's flags and fetches the libraries' headers.
  await buildPackages(folders);
  const program = await clangTool('clang-tidy');
  const queue = folders.flatMap(jobsOf).filter(({ passMarker }) => !existsSync(passMarker));
  mkdirSync(PASS_MARKERS, { recursive: true });
  const results = await Promise.all(Array.from({ length: availableParallelism() }, () => drain(queue, program)));
  return results.every(Boolean);
}

/**
 * @param {string} folder A package's.
 * @returns {Job[]}
 */
function jobsOf(folder) {
  const buildFolder = join(folder, 'build');
  const compileCommands = join(buildFolder, 'compile_commands.json');
  if (!existsSync(compileCommands)) {
    throw new Failure(
      `clang-tidy needs ${relative(ROOT, compileCommands)}. To make it again, type:\n` +
        `  npm run pnpm -- --dir ${relative(ROOT, folder)} run build`,
    );
  }

  const sharedInputs = createHash('sha256');
  const sharedFiles = [compileCommands, join(ROOT, '.clang-tidy'), ...findFiles(folder, SHARED_INPUT)];
  for (const file of sharedFiles) sharedInputs.update(readFileSync(file));
  return findFiles(folder, SOURCE_FILE).map((file) => {
    const key = sharedInputs.copy().update(file).update(readFileSync(file)).digest('hex');
    return { file, buildFolder, passMarker: join(PASS_MARKERS, key) };
  });
}

/**
 * @param {Job[]} queue Shared with the other cores.
 * @param {string} program
 * @returns {Promise<boolean>}
 */
async function drain(queue, program) {
  let allPassed = true;
  for (let job = queue.pop(); job; job = queue.pop()) {
    const args = ['-p', job.buildFolder, '--quiet', '--warnings-as-errors=*', job.file];
    const { status, log } = await runCaptured(program, args);
    if (status === 0) {
      writeFileSync(job.passMarker, '');
    } else {
      console.error(log.trimEnd());
      allPassed = false;
    }
  }
  return allPassed;
}
