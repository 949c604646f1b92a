import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ROOT } from '../../../../tools/scripts/src/support/paths.mjs';
import { findFiles } from '../../../../tools/scripts/src/support/workspace.mjs';

export { ROOT };

const paths = [
  ...readdirSync(ROOT).filter((name) => name.endsWith('.md')),
  ...['docs', 'examples', 'fixtures', 'packages', 'tools']
    .flatMap((folder) => findFiles(join(ROOT, folder), /\.md$/))
    .map((path) => relative(ROOT, path)),
];

/** The text of every Markdown page, by its path in the repository. */
export const pages = new Map(paths.map((path) => [path, readFileSync(join(ROOT, path), 'utf8')]));
