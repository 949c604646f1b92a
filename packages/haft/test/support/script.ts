import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const packageFolder = fileURLToPath(new URL('../..', import.meta.url));

/** Runs a module in a process of its own, where it can import 'haft', and gives what it printed. */
export function runScript(source, { cwd = packageFolder, flags = [] } = {}) {
  return promisify(execFile)(process.execPath, [...flags, '--input-type=module', '--eval', source], { cwd });
}
