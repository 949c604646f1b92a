// Ways to put off loading code until it is used. `require` loads an ES module synchronously, so callers see no difference.

import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Failure } from '../support/failure.mjs';

/** @import { Plugin } from 'rolldown' */

/** It is large, many programs read no file, and it exports only functions. */
export const DEFERRED_PACKAGE = '@haft/formats';

const STAND_IN = '\0deferred:';
const LOADER = '\0loader';
const DEFINE_LOAD = `let require;
function load(name) {
  require ??= process.getBuiltinModule('node:module').createRequire(import.meta.url);
  return require(name);
}`;

/**
 * Loads each of Node's own modules, and the deferred package, when one of its members is first read. The stand-in is a
 * CommonJS module, because the bundler reads the members of those at each use, and keeps their prototype.
 * @type {Plugin}
 */
export const deferImports = {
  name: 'defer-imports',
  resolveId(id, _, { kind }) {
    const isDeferred = id.startsWith('node:') || `${id}/`.startsWith(`${DEFERRED_PACKAGE}/`);
    if (isDeferred && kind === 'import-statement') return STAND_IN + id;
    return id === LOADER ? id : null;
  },
  load(id) {
    if (id === LOADER) return `${DEFINE_LOAD}\nexport { load };`;
    if (!id.startsWith(STAND_IN)) return null;
    const name = id.slice(STAND_IN.length);
    const loading = name.startsWith('node:') ? 'process.getBuiltinModule' : 'load';
    return `import { load } from ${JSON.stringify(LOADER)};
      let loaded;
      const get = (_, member) => (member === '__esModule' ? undefined : (loaded ??= ${loading}('${name}'))[member]);
      module.exports = Object.create(new Proxy({}, { get }));`;
  },
};

/**
 * Gives each `export * as name from './file.js'` of a module a chunk, which loads when one of the namespace's members is
 * first read. Listing their names loads nothing.
 * @param {string} barrel
 * @returns {Plugin}
 */
export function deferNamespaces(barrel) {
  return {
    name: 'defer-namespaces',
    async load(id) {
      if (id !== barrel) return null;
      const lines = [
        `import { load } from ${JSON.stringify(LOADER)};`,
        `function defer(file, members) {
          const namespace = {};
          let loaded;
          for (const member of members) {
            Object.defineProperty(namespace, member, { enumerable: true, get: () => (loaded ??= load(file))[member] });
          }
          return namespace;
        }`,
      ];
      for (const line of readFileSync(barrel, 'utf8').match(/^export .*/gm) ?? []) {
        const [, name, stem] = /^export \* as (\w+) from '\.\/(.+)\.js';$/.exec(line) ?? [];
        if (name === undefined) throw new Failure(`${barrel} may export only namespaces, not: ${line}`);
        const file = join(dirname(barrel), `${stem}.ts`);
        const fileName = `${basename(dirname(barrel))}.${stem}.js`;
        this.emitFile({ type: 'chunk', id: file, fileName, preserveSignature: 'allow-extension' });
        const { exports } = await this.load({ id: file });
        if (exports.includes('*')) throw new Failure(`${file} must name what it exports.`);
        lines.push(`export const ${name} = defer('./${fileName}', ${JSON.stringify(exports.toSorted())});`);
      }
      return lines.join('\n');
    },
  };
}

/**
 * The text of a module that exports these names of a built file beside it, and loads that at the first call of one.
 * @param {string} built
 * @param {string[]} names
 * @returns {Promise<string>}
 */
export async function deferFunctions(built, names) {
  const values = await import(pathToFileURL(built).href);
  const file = `'./${basename(built)}'`;
  const lines = names.map((name) => {
    const isPlainFunction = typeof values[name] === 'function' && !String(values[name]).startsWith('class');
    // A class or a constant has no stand-in. It works, but loads the whole package with every import of it.
    if (!isPlainFunction) return `export { ${name} } from ${file};`;
    return `export function ${name}(...args) {\n  return (loaded ??= load(${file})).${name}(...args);\n}`;
  });
  return [DEFINE_LOAD, 'let loaded;', ...lines, ''].join('\n');
}
