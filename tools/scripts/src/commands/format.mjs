import { selectLinters } from '../lint/linters.mjs';
import { installDependencies } from '../setup/install.mjs';

/**
 * `npm run format [-- linter names]`
 * @param {string[]} names
 * @returns {Promise<number>}
 */
export async function format(names) {
  const linters = selectLinters(names);
  await installDependencies();
  let status = 0;
  for (const { fix } of linters) {
    if (fix && !(await fix())) status = 1;
  }
  return status;
}
