// The form of a package that a bundler takes for a browser: plain modules, with nothing deferred and nothing of Node's.

import { existsSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { build } from 'rolldown';
import { Failure } from '../support/failure.mjs';
import { readManifest } from '../support/workspace.mjs';

/** @import { Plugin } from 'rolldown' */

/**
 * Builds the entry points that have a `browser` condition.
 * @param {string} folder
 * @returns {Promise<void>}
 */
export async function bundleForBrowser(folder) {
  const input = Object.values(readManifest(folder).exports ?? {})
    .flatMap((to) => (typeof to === 'string' ? [] : (to.browser ?? [])))
    .map((file) => join(folder, 'src', `${basename(file, '.js')}.ts`));
  if (input.length === 0) return;
  await build({
    input,
    platform: 'neutral',
    transform: { target: 'es2022', define: { 'globalThis.process': 'undefined' } },
    plugins: [withoutNode],
    output: { dir: join(folder, 'dist', 'browser'), chunkFileNames: 'shared.js', keepNames: true, comments: false },
  });
}

/**
 * Takes `name.browser.ts` in place of `name.ts`, and leaves other packages to the user's bundler.
 * @type {Plugin}
 */
const withoutNode = {
  name: 'without-node',
  resolveId(id, importer = '') {
    if (isBuiltin(id))
      throw new Failure(`${importer} imports ${id}, so it needs a twin whose name ends in .browser.ts.`);
    if (isAbsolute(id) || id.startsWith('\0')) return null;
    if (!id.startsWith('.')) return { id, external: true };
    const twin = join(dirname(importer), id.replace(/js$/, 'browser.ts'));
    return existsSync(twin) ? twin : null;
  },
};
