import { join } from 'node:path';
import { ROOT } from '../support/paths.mjs';
import { cReports } from './c.mjs';
import { typeScriptReports } from './typescript.mjs';

export const REPORTS_FOLDER = join(ROOT, 'api');

/** @returns {Map<string, string>} What each file of that folder should hold, going by the built packages. */
export function renderReports() {
  return new Map([...typeScriptReports(), ...cReports()]);
}
