import { spawnSync } from 'node:child_process';

/** A failure whose message tells the user what to do, and needs no stack. */
export class BuildError extends Error {}

/**
 * Runs a program and collects what it prints.
 *
 * @param {string} program
 * @param {readonly string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 * @returns {{ ok: boolean, stdout: string, output: string }}
 */
export function run(program, args, options = {}) {
  const result = spawnSync(program, args, { env: { ...process.env, LC_ALL: 'C' }, maxBuffer: 2 ** 26, ...options });
  const stdout = String(result.stdout ?? '');
  const output = `${stdout}${result.stderr ?? ''}${result.error?.message ?? ''}`.trim();
  return { ok: result.status === 0, stdout, output };
}

/**
 * @param {string} program
 * @returns {boolean}
 */
export function isInstalled(program) {
  return run(program, ['--version']).ok;
}
