// What the C library promises: the symbols that it exports, and all that its headers declare.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ROOT } from '../support/paths.mjs';
import { findFiles } from '../support/workspace.mjs';

const PACKAGE = join(ROOT, 'packages', 'c-api');

/** @returns {string} */
function symbols() {
  const library = join(PACKAGE, 'dist', 'lib', 'libtensorflow.so.2');
  const table = execFileSync('nm', ['--dynamic', '--defined-only', '--with-symbol-versions', library]).toString();
  const names = Array.from(table.matchAll(/^\w+ [^A] (\S+)$/gm), ([, name]) => name).sort();
  return `// The symbols of libtensorflow.so.2. \`npm run api\` writes this file.\n\n${names.join('\n')}\n`;
}

/**
 * Without comments, and with each declaration on one line.
 * @param {string} header
 * @returns {string}
 */
function declarationsOf(header) {
  return readFileSync(header, 'utf8')
    .replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '')
    .replace(/\([^;{}#]*\);/g, (parameters) => parameters.replace(/\s+/g, ' '))
    .replace(/\s*\n/g, '\n')
    .trim();
}

/** @returns {string} */
function headers() {
  const include = join(PACKAGE, 'include');
  const parts = findFiles(include, /\.h$/)
    .sort()
    .map((header) => `// ${relative(include, header)}\n${declarationsOf(header)}`);
  return `// What the C headers declare. \`npm run api\` writes this file.\n\n${parts.join('\n\n')}\n`;
}

/** @returns {Map<string, string>} Each report, by the name of its file. */
export function cReports() {
  return new Map([
    ['c-headers.txt', headers()],
    ['c-symbols.txt', symbols()],
  ]);
}
