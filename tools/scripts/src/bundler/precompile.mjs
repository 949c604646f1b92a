// Saves V8's compiled form of a large built module, since parsing is most of what importing it costs. Node 20 offers that
// only for scripts, so the module's body becomes a function in a script, and the module a stub that calls it.

import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { Script } from 'node:vm';

/** Below this many characters, two more files cost as much as they save. */
const LEAST_LENGTH = 20_000;

const IMPORT = /^import (?:\{(.*)\} from )?"[^"]+";$/;
const EXPORT = /^export \{(.*)\};$/;

/**
 * Ends a cache's name. V8's own check overlooks the platform and Node's patches, and a cache that does not fit can crash it.
 * @returns {string}
 */
function cacheSuffix() {
  return `.${process.versions.v8}-${process.platform}-${process.arch}.cache`;
}

/**
 * Source maps work only through Node's own loader.
 * @param {string} name
 * @returns {string}
 */
function loaderOf(name) {
  return `function loadBody() {
  const [fs, url, vm] = ['node:fs', 'node:url', 'node:vm'].map((name) => process.getBuiltinModule(name));
  const filename = url.fileURLToPath(new URL('./${name}', import.meta.url));
  if (process.sourceMapsEnabled) return process.getBuiltinModule('node:module').createRequire(filename)(filename);
  const cache = filename + (${cacheSuffix})();
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  return new vm.Script(fs.readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext();
}`;
}

/**
 * The local names in lines such as `import { a, b as c } from "d";`.
 * @param {string[]} lines
 * @param {RegExp} pattern
 * @param {0 | -1} side Of an `as`.
 * @returns {string[]}
 */
function localNames(lines, pattern, side) {
  const items = lines.flatMap((line) => pattern.exec(line)?.[1]?.split(',') ?? []);
  return [...new Set(items.map((item) => item.trim().split(' as ').at(side) ?? ''))].filter(Boolean);
}

/**
 * Leaves a module as it is if it is small, or does what a function cannot.
 * @param {string} file As the bundler wrote it, with each import and export on a line.
 * @returns {void}
 */
export function precompile(file) {
  const lines = readFileSync(file, 'utf8').split('\n');
  const isLink = (/** @type {string} */ line) => IMPORT.test(line) || EXPORT.test(line);
  const imported = localNames(lines, IMPORT, -1);
  const exported = localNames(lines, EXPORT, 0).filter((name) => !imported.includes(name));
  // Lines keep their numbers, for the source map.
  const body = lines
    .map((line) => (isLink(line) || line.startsWith('//# sourceMappingURL') ? '' : line))
    .join('\n')
    .replaceAll('import.meta.url', '__moduleUrl');
  const needsModule = /^(import|export)\b|[^#.\w]import[(.]/m.test(body);
  const exportsVariable = [...body.matchAll(/^let ([\w$]+)/gm)].some(([, name]) => exported.includes(name));
  if (body.length < LEAST_LENGTH || needsModule || exportsVariable) return;

  const bodyFile = file.replace(/js$/, 'body.cjs');
  const script = [
    // Its value is the function, whether it runs as a script or as a CommonJS module.
    `(typeof exports === 'object' && this === exports ? module : {}).exports = (function (${['__moduleUrl', ...imported].join(', ')}) { 'use strict'; ${body}`,
    `return { ${exported.join(', ')} };\n});`,
    `//# sourceMappingURL=${basename(bodyFile)}.map\n`,
  ].join('\n');
  writeFileSync(bodyFile, script);
  writeFileSync(bodyFile + cacheSuffix(), new Script(script, { filename: bodyFile }).createCachedData());
  renameSync(`${file}.map`, `${bodyFile}.map`);

  const call = `const { ${exported.join(', ')} } = loadBody()(${['import.meta.url', ...imported].join(', ')});`;
  writeFileSync(file, [...lines.filter(isLink), loaderOf(basename(bodyFile)), call, ''].join('\n'));
}
