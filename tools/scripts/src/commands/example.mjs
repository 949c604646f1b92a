import { basename } from 'node:path';
import { runPackage } from '../setup/run-package.mjs';
import { Failure } from '../support/failure.mjs';
import { readWorkspace } from '../support/workspace.mjs';

/**
 * `npm run example -- NAME [args]`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export function example([name, ...args]) {
  // The one package there with exports is the examples' library.
  const examples = readWorkspace().filter(({ group, manifest }) => group === 'examples' && !manifest.exports);
  const chosen = examples.find(({ folder }) => basename(folder) === name);
  if (chosen) return runPackage(chosen.folder, args);

  const problem = name === undefined ? 'Name an example.' : `There is no example named "${name}".`;
  const choices = examples.map(({ folder, manifest }) => `  ${basename(folder).padEnd(16)}${manifest.description}`);
  throw new Failure([`${problem} Type \`npm run example -- NAME [args]\` with one of:`, ...choices].join('\n'));
}
