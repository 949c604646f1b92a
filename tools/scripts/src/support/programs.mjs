// Finds and runs other programs.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { constants as osConstants } from 'node:os';
import { delimiter, resolve } from 'node:path';
import { Failure } from './failure.mjs';
import { ROOT } from './paths.mjs';

/** @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv }} RunOptions `env` adds to this process's environment. */

/** A step that ends sooner than this had nothing to do, and is not worth a line. */
const ANNOUNCE_AFTER_MS = 1500;

/**
 * The path of the first of these programs that is installed.
 * @param {string[]} names Names to look for on PATH, or paths.
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {string | undefined}
 */
export function findProgram(names, env = process.env) {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return names
    .flatMap((name) => (name.includes('/') ? [resolve(name)] : folders.map((folder) => resolve(folder, name))))
    .find(isProgram);
}

/**
 * Runs a program on the user's terminal, and gives its exit status.
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions} [options]
 * @returns {Promise<number>}
 */
export async function runInForeground(program, args, options = {}) {
  const child = spawn(program, args, { ...spawnOptions(options), stdio: 'inherit' });
  const stop = () => child.kill('SIGTERM');
  process.on('SIGTERM', stop);
  try {
    const status = await exitStatus(child);
    // A crash prints nothing by itself.
    if (child.signalCode) console.error(`${[program, ...args].join(' ')} ended on ${child.signalCode}.`);
    return status;
  } finally {
    process.off('SIGTERM', stop);
  }
}

/**
 * Runs a program silently, and gives its exit status with its stdout and stderr interleaved.
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions} [options]
 * @returns {Promise<{ status: number, log: string }>}
 */
export async function runCaptured(program, args, options = {}) {
  const child = spawn(program, args, { ...spawnOptions(options), stdio: ['ignore', 'pipe', 'pipe'] });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      log += text;
    });
  }
  const status = await exitStatus(child);
  return { status, log };
}

/**
 * Runs a set-up step. It writes one line to stderr if it takes a while, and fails with its whole log.
 * @param {string} activity What the step is doing, such as "Installing dependencies".
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions & { note?: string, advise?: (log: string) => string }} [options]
 * @returns {Promise<void>}
 */
export async function runStep(activity, program, args, options = {}) {
  const announcement = options.note ? `${activity} (${options.note})...` : `${activity}...`;
  const timer = setTimeout(() => console.error(announcement), ANNOUNCE_AFTER_MS);
  const { status, log } = await runCaptured(program, args, options).finally(() => clearTimeout(timer));
  if (status !== 0) {
    throw new Failure(`${log.trimEnd()}\n\n${activity} failed. ${options.advise?.(log) ?? 'The log is above.'}`);
  }
}

/**
 * @param {RunOptions} options
 * @returns {Required<RunOptions>}
 */
function spawnOptions({ cwd = ROOT, env }) {
  return { cwd, env: { ...process.env, ...env } };
}

/**
 * @param {import('node:child_process').ChildProcess} child
 * @returns {Promise<number>} As a shell reports it: 128 plus the number of a fatal signal.
 */
async function exitStatus(child) {
  try {
    await once(child, 'close');
  } catch (error) {
    throw new Failure(`Could not start ${child.spawnfile}: ${error}`);
  }
  return child.signalCode ? 128 + osConstants.signals[child.signalCode] : (child.exitCode ?? 1);
}

/**
 * @param {string} path
 * @returns {boolean}
 */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
