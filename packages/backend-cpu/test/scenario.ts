import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const PACKAGE = fileURLToPath(new URL('..', import.meta.url));

/** Throws unless the process exits by itself, with status 0. */
export function runNode(args: readonly string[], env: NodeJS.ProcessEnv = {}): string {
  return execFileSync(process.execPath, args, { encoding: 'utf8', env: { ...process.env, ...env }, timeout: 100_000 });
}

export function scenario(name: string, env?: NodeJS.ProcessEnv): unknown {
  return JSON.parse(runNode(['--expose-gc', join(PACKAGE, 'test/programs/scenarios.mjs'), name], env));
}
