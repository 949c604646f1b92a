import { selectLinters } from '../lint/linters.mjs';
import { installDependencies } from '../setup/install.mjs';
import { Failure } from '../support/failure.mjs';

/**
 * `npm run lint [-- linter names]`. Every linter runs, so that one failure does not hide another.
 * @param {string[]} names
 * @returns {Promise<number>}
 */
export async function lint(names) {
  const linters = selectLinters(names);
  await installDependencies();
  const failed = [];
  for (const { name, check } of linters) {
    console.error(`Checking with ${name}...`);
    if (!(await check().catch(reportFailure))) failed.push(name);
  }
  if (failed.length === 0) return 0;
  throw new Failure(`\nFailed: ${failed.join(', ')}. To fix what can be fixed automatically, type:\n  npm run format`);
}

/**
 * @param {unknown} error
 * @returns {false}
 */
function reportFailure(error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  return false;
}
