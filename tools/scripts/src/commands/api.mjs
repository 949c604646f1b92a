import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildPackages } from '../setup/build.mjs';

/**
 * `npm run api` rewrites the reports of what is public.
 * @returns {Promise<number>}
 */
export async function api() {
  await buildPackages();
  // Loaded late, because it needs TypeScript, which a fresh clone does not have yet.
  const { REPORTS_FOLDER, renderReports } = await import('../api/reports.mjs');
  const reports = renderReports();
  rmSync(REPORTS_FOLDER, { recursive: true, force: true });
  mkdirSync(REPORTS_FOLDER);
  for (const [name, text] of reports) writeFileSync(join(REPORTS_FOLDER, name), text);
  return 0;
}
