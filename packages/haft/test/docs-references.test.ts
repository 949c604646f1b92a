// What the manual refers to must exist: files, headings and names.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as haft from 'haft';
import { expect, test } from 'vitest';
import { readWorkspace } from '../../../tools/scripts/src/support/workspace.mjs';
import { pages, ROOT } from './support/pages.js';

const withoutBlocks = (text) => text.replace(/^```.*?^```/gms, '');

/** As GitHub makes them of the headings. */
function anchorsOf(text) {
  return [...withoutBlocks(text).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
}

/** The relative links of a page, with the path that each leads to. */
function linksOf(page, text = pages.get(page)) {
  const prose = withoutBlocks(text).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([link, target, anchor]) => ({
    link: link.slice(2, -1),
    path: target === '' ? page : join(dirname(page), target),
    anchor,
  }));
}

function brokenLinks(page, text) {
  const leadsNowhere = ({ path, anchor }) =>
    !existsSync(join(ROOT, path)) || (anchor !== undefined && !anchorsOf(pages.get(path) ?? '').includes(anchor));
  return linksOf(page, text)
    .filter(leadsNowhere)
    .map(({ link }) => `${page}: ${link}`);
}

test('every relative link leads to a file, and to a heading in it', () => {
  expect([...pages].flatMap(([page, text]) => brokenLinks(page, text))).toEqual([]);
});

test('a link to a missing file or heading is found', () => {
  const text = '[a](jit.md#free-sizes) [b](jit.md#fixed-sizes) [c](git.md) [d](#slicing) [e](#dicing) `f[0](g)`';
  expect(brokenLinks('docs/tensors.md', text)).toEqual(
    ['jit.md#fixed-sizes', 'git.md', '#dicing'].map((link) => `docs/tensors.md: ${link}`),
  );
});

test('the README links to every page of the manual', () => {
  const linked = linksOf('README.md').map(({ path }) => path);
  expect([...pages.keys()].filter((page) => dirname(page) === 'docs' && !linked.includes(page))).toEqual([]);
});

test('every package and example has a README', () => {
  const folders = readWorkspace().filter(({ group, manifest }) => group === 'packages' || !manifest.exports);
  const shown = folders.filter(({ group }) => group !== 'tools').map(({ folder }) => join(folder, 'README.md'));
  expect(shown.filter((path) => !existsSync(path))).toEqual([]);
});

test("every name that the tfjs page gives as Haft's is exported", () => {
  const cells = [...pages.get('docs/from-tfjs.md').matchAll(/^\| `tf\..* \| (.*) \|$/gm)].map(([, cell]) => cell);
  const names = cells.flatMap((cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, name]) => name));
  const find = (name) => name.split('.').reduce((owner, key) => owner?.prototype?.[key] ?? owner?.[key], haft);
  expect(names.length).toBeGreaterThan(cells.length);
  expect(names.filter((name) => find(name) === undefined)).toEqual([]);
});
