import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { localMpirun } from '../../../tools/scripts/src/support/open-mpi.mjs';

/** Only a hang takes this long. */
const LIMIT_MS = 240_000;
const root = mkdtempSync(join(tmpdir(), 'haft-ranks-'));
afterAll(() => rmSync(root, { recursive: true }));

export const scratch = () => mkdtempSync(join(root, 'run-'));
export const ALONE = { program: 'env', args: [], env: {} };

export async function ranks(count) {
  const launcher = await localMpirun();
  return { ...launcher, args: [...launcher.args, '-n', String(count)] };
}

/** Runs Node under a launcher. It rejects if that has to be stopped. */
export function launch({ program, args, env }, nodeArgs, extraEnv = {}) {
  const options = { env: { ...process.env, ...env, ...extraEnv }, timeout: LIMIT_MS };
  return new Promise((resolve, reject) => {
    const child = execFile(program, [...args, process.execPath, ...nodeArgs], options, (error, stdout, stderr) => {
      if (child.killed) reject(error);
      else resolve({ status: child.exitCode, stdout, stderr });
    });
    child.stdin.end();
  });
}

/** Runs a program of ranks/. `report(rank)` is what that rank passed to `report`. */
export async function runRanks(launcher, name, { args = [], env = {} } = {}) {
  const folder = scratch();
  const script = fileURLToPath(new URL(`./ranks/${name}.mjs`, import.meta.url));
  const result = await launch(launcher, [script, ...args], { REPORTS: folder, ...env });
  return { ...result, report: (rank) => JSON.parse(readFileSync(join(folder, `${rank}.json`), 'utf8')) };
}
