import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, isAbsolute, join, relative } from 'node:path';
import { build } from 'rolldown';
import { readManifest } from '../support/workspace.mjs';
import { DEFERRED_PACKAGE, deferFunctions, deferImports, deferNamespaces } from './deferral.mjs';
import { precompile } from './precompile.mjs';

/** @import { ChunkingContext, InputOptions, Plugin } from 'rolldown' */

/** It also runs outside Node. */
const PORTABLE_PACKAGE = '@haft/core';

/**
 * Replaces the code in a package's dist folder with its bundled source. Packages stay apart, so that a program has
 * one copy of each class.
 * @param {string} folder
 * @param {string} [namespaces] A module of the package, whose namespaces each load at their first use.
 * @returns {Promise<void>}
 */
export async function bundlePackage(folder, namespaces) {
  const [source, dist] = [join(folder, 'src'), join(folder, 'dist')];
  const { name, exports = {} } = readManifest(folder);
  const isIndexDerived = hasWholeInternal(folder);
  const entries = Object.values(exports)
    .map((to) => basename(typeof to === 'string' ? to : to.default, '.js'))
    .filter((entry) => entry !== 'index' || !isIndexDerived)
    .map((entry) => join(source, `${entry}.ts`));
  const isOneFile = entries.length === 1 && namespaces === undefined;

  for (const file of readdirSync(dist, { recursive: true, encoding: 'utf8' })) {
    if (/\.(c?js|js\.map|cjs\.map|cache)$/.test(file)) rmSync(join(dist, file));
  }
  // Or a plain `tsc -p` would take the files that have just gone to be up to date.
  rmSync(join(dist, '.tsbuildinfo'), { force: true });
  const built = await build({
    input: entries,
    ...inputOptions(folder, namespaces),
    output: {
      dir: dist,
      codeSplitting: !isOneFile && { groups: [{ debugName: 'code', name: inOneChunk(entries) }] },
      chunkFileNames: '[name].shared.js',
      sourcemap: true,
      sourcemapExcludeSources: true,
      keepNames: true,
      comments: false,
      minifyInternalExports: false,
    },
  });
  if (name !== PORTABLE_PACKAGE) {
    for (const { type, fileName } of built.output) if (type === 'chunk') precompile(join(dist, fileName));
  }
  if (!isIndexDerived) return;

  const { output } = await build({ input: join(source, 'index.ts'), ...inputOptions(folder), write: false });
  const publicNames = output[0].exports;
  const index =
    name === DEFERRED_PACKAGE
      ? await deferFunctions(join(dist, 'internal.js'), publicNames)
      : `export { ${publicNames.join(', ')} } from './internal.js';\n`;
  writeFileSync(join(dist, 'index.js'), index);
}

/**
 * @param {string} folder
 * @param {string} [namespaces]
 * @returns {InputOptions}
 */
function inputOptions(folder, namespaces) {
  return {
    platform: 'neutral',
    transform: { target: 'es2022' },
    plugins: [
      deferImports,
      keepPackagesApart(folder),
      keepPlaces(join(folder, 'src')),
      namespaces !== undefined && deferNamespaces(join(folder, namespaces)),
    ],
  };
}

/**
 * Whether a package's `/internal` also exports all that is public. Then that one file holds its code, and is all that
 * its siblings load.
 * @param {string} folder
 * @returns {boolean}
 */
function hasWholeInternal(folder) {
  const file = join(folder, 'src', 'internal.ts');
  return existsSync(file) && readFileSync(file, 'utf8').includes("export * from './index.js';");
}

/**
 * @param {string} folder
 * @returns {Plugin}
 */
function keepPackagesApart(folder) {
  return {
    name: 'keep-packages-apart',
    resolveId(id) {
      if (id.startsWith('.') || id.startsWith('\0') || isAbsolute(id)) return null;
      const isWhole = id.startsWith('@haft/') && hasWholeInternal(join(folder, 'node_modules', id));
      return { id: isWhole ? `${id}/internal` : id, external: true };
    },
  };
}

/**
 * Keeps `import.meta.url` at the module's own place, so that paths from it lead where they do without bundling.
 * @param {string} source
 * @returns {Plugin}
 */
function keepPlaces(source) {
  return {
    name: 'keep-places',
    transform(code, id) {
      if (!id.startsWith(source) || !code.includes('import.meta.url')) return null;
      const place = relative(source, id).replace(/ts$/, 'js');
      // Lines stay as they are, and so does the source map.
      return { code: code.replaceAll('import.meta.url', `new URL('./${place}', import.meta.url).href`), map: null };
    },
  };
}

/**
 * Names one chunk for all that the entry points import statically, which they then only re-export from.
 * @param {string[]} entries
 * @returns {(id: string, context: ChunkingContext) => string | null}
 */
function inOneChunk(entries) {
  const reached = new Set(entries);
  let isComplete = false;
  return (id, context) => {
    if (!isComplete) {
      for (const importer of reached) {
        for (const imported of context.getModuleInfo(importer)?.importedIds ?? []) reached.add(imported);
      }
      isComplete = true;
    }
    return reached.has(id) || id.startsWith('\0') ? 'code' : null;
  };
}
