import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { API_FOLDER, renderApiPages } from '../docs/api-pages.mjs';
import { OPS_PAGE, renderOpsPage } from '../docs/ops-page.mjs';
import { buildPackages } from '../setup/build.mjs';
import { ROOT } from '../support/paths.mjs';

/**
 * `npm run docs` rewrites the pages that are generated from the code.
 * @returns {Promise<number>}
 */
export async function docs() {
  const folder = join(ROOT, 'packages', 'ops');
  await buildPackages([folder]);
  const { opFamilies } = await import(pathToFileURL(join(folder, 'dist', 'internal.js')).href);
  mkdirSync(dirname(OPS_PAGE), { recursive: true });
  writeFileSync(OPS_PAGE, renderOpsPage(opFamilies()));

  // It imports TypeScript, which is there only once the build has installed it.
  const { readPublicApi } = await import('../docs/public-api.mjs');
  const pages = renderApiPages(readPublicApi());
  rmSync(API_FOLDER, { recursive: true, force: true });
  mkdirSync(API_FOLDER);
  for (const [name, text] of Object.entries(pages)) writeFileSync(join(API_FOLDER, name), text);
  return 0;
}
