// Writes the API reference as Markdown: an index, and a page for each package.

import { join } from 'node:path';
import { ROOT } from '../support/paths.mjs';

/** @import { Entry, PackageApi } from './public-api.mjs' */

export const API_FOLDER = join(ROOT, 'docs', 'api');

const NOTICE = '<!-- `npm run docs` writes this page from the doc comments in the source. -->';
const SECTIONS = { function: 'Functions', constant: 'Constants', class: 'Classes', type: 'Types' };

/**
 * @param {string} text
 * @returns {string}
 */
function code(text) {
  return text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``;
}

/**
 * A list item, with the members that have a comment under it. The others share one line.
 * @param {Entry} entry
 * @returns {string[]}
 */
function linesOf({ kind, signatures, comment, members }) {
  const heading = signatures.map(code).join('<br>');
  if (kind === 'member') return [`- ${heading}: ${comment}`];
  const bare = members.filter((member) => !member.comment).flatMap((member) => member.signatures.map(code));
  const listed = members.filter((member) => member.comment).flatMap(linesOf);
  const below = bare.length > 0 ? [...listed, `- ${bare.join(', ')}`] : listed;
  return [`- **${heading}**<br>${comment}`, ...below.map((line) => `  ${line}`)];
}

/**
 * @param {Entry[]} entries
 * @returns {string[]} Paragraphs.
 */
function sectionsOf(entries) {
  const byKind = Object.entries(SECTIONS).flatMap(([kind, title]) => {
    const chosen = entries.filter((entry) => entry.kind === kind);
    if (kind === 'class') return chosen.flatMap(classSection);
    return chosen.length > 0 ? [`## ${title}`, chosen.flatMap(linesOf).join('\n')] : [];
  });
  const groups = entries.filter(({ kind }) => kind === 'group');
  return [
    ...byKind,
    ...groups.flatMap(({ name, comment, members }) => {
      const typesLast = members.toSorted((a, b) => Number(a.kind === 'type') - Number(b.kind === 'type'));
      return [`## ${name}`, comment, typesLast.flatMap(linesOf).join('\n')];
    }),
  ];
}

/**
 * @param {Entry} entry
 * @returns {string[]} Paragraphs.
 */
function classSection({ name, signatures, comment, members }) {
  const list = members.map((member) => `- ${code(member.signatures[0])}${member.comment && `: ${member.comment}`}`);
  return [`## ${name}`, `${code(signatures[0])}<br>${comment}`, list.join('\n')].filter(Boolean);
}

/**
 * @param {PackageApi} api
 * @param {PackageApi[]} packages
 * @returns {string}
 */
function renderPackage({ name, folder, description, entries }, packages) {
  // An export is described where it is declared, unless that package keeps it among its internals.
  const pageOf = (/** @type {Entry} */ entry) =>
    packages.find((other) => other.folder === entry.home && other.entries.some((each) => each.name === entry.name))
      ?.folder ?? folder;
  const borrowed = packages.flatMap((other) => {
    const names = entries.filter((entry) => pageOf(entry) === other.folder).map((entry) => code(entry.name));
    if (names.length === 0 || other.folder === folder) return [];
    return [`From [${other.name}](${other.folder}.md) it exports ${names.join(', ')}.`];
  });
  const own = sectionsOf(entries.filter((entry) => pageOf(entry) === folder));
  return `${[`# ${name}`, NOTICE, `${description}.`, ...borrowed, ...own].join('\n\n')}\n`;
}

/**
 * @param {PackageApi[]} packages
 * @returns {string}
 */
function renderIndex(packages) {
  const rows = packages.map(({ name, folder, description }) => `| [${name}](${folder}.md) | ${description} |`);
  const paragraphs = [
    '# API reference',
    NOTICE,
    'Each export is described on the page of the package that declares it. Most programs need only those of\n' +
      '[tensor](tensor.md), [nn](nn.md), [data](data.md) and [formats](formats.md), and import them all from `haft`.',
    ['| Package | What it is |', '| --- | --- |', ...rows].join('\n'),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}

/**
 * @param {PackageApi[]} packages
 * @returns {Record<string, string>} The text of each file in `API_FOLDER`.
 */
export function renderApiPages(packages) {
  const pages = packages.map((api) => [`${api.folder}.md`, renderPackage(api, packages)]);
  return { 'README.md': renderIndex(packages), ...Object.fromEntries(pages) };
}
