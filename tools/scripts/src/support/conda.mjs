// Installs programs from conda-forge into the user's cache, which needs no root.

import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Failure } from './failure.mjs';
import { USER_CACHE } from './paths.mjs';
import { findProgram, runStep } from './programs.mjs';

/**
 * Gives the path of a program in a cached environment, which is made on first use.
 * @param {object} request
 * @param {string} request.environment The environment's folder within the cache.
 * @param {string[]} request.packages
 * @param {string} request.program
 * @returns {Promise<string>}
 */
export function condaProgram({ environment, packages, program }) {
  return condaFile({ environment, packages, file: join('bin', program) });
}

/**
 * The folder of TensorFlow's own C library. Its headers are in ../include.
 * @returns {Promise<string>}
 */
export async function libtensorflowFolder() {
  const packages = ['libtensorflow=2.19.1=cpu*'];
  return dirname(await condaFile({ environment: 'peers/libtensorflow', packages, file: 'lib/libtensorflow.so' }));
}

/**
 * As `condaProgram`, for any file of the environment.
 * @param {{ environment: string, packages: string[], file: string }} request
 * @returns {Promise<string>}
 */
export async function condaFile({ environment, packages, file }) {
  const prefix = join(USER_CACHE, environment);
  const path = join(prefix, file);
  // It exists only while an install runs, so finding it means that one was interrupted.
  const unfinishedMarker = `${prefix}.unfinished`;
  if (existsSync(path) && !existsSync(unfinishedMarker)) return path;

  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages];
  const installer = findProgram(['micromamba', 'mamba', 'conda']);
  if (!installer) {
    throw new Failure(
      `Installing ${packages.join(', ')} needs micromamba, mamba or conda, and none is on PATH.\n` +
        'Install one (https://mamba.readthedocs.io), then run this again or type:\n' +
        `  micromamba ${args.join(' ')}`,
    );
  }

  mkdirSync(unfinishedMarker, { recursive: true });
  rmSync(prefix, { recursive: true, force: true });
  try {
    await runStep(`Installing ${packages.join(', ')} from conda-forge`, installer, args, {
      advise: () => `To try it by hand, type:\n  ${installer} ${args.join(' ')}`,
    });
  } catch (error) {
    rmSync(prefix, { recursive: true, force: true });
    throw error;
  } finally {
    rmSync(unfinishedMarker, { recursive: true, force: true });
  }
  return path;
}
