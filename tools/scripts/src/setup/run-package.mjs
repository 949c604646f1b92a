import { join } from 'node:path';
import { runInForeground } from '../support/programs.mjs';
import { buildPackages } from './build.mjs';

/**
 * Builds a package that is a program, and runs it.
 * @param {string} folder
 * @param {string[]} args
 * @param {string} [entry] The program's file within the folder.
 * @returns {Promise<number>} Its exit status.
 */
export async function runPackage(folder, args, entry = 'dist/main.js') {
  await buildPackages([folder]);
  // npm runs scripts in the root, but the user's relative paths start where they typed the command.
  const cwd = process.env.INIT_CWD ?? process.cwd();
  return runInForeground(process.execPath, ['--enable-source-maps', join(folder, entry), ...args], { cwd });
}
