// Writes findings into the docs, each between its marks, so that a section can be measured again alone.

import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '@haft/scripts/failure';
import { describeHardware } from './format.js';
import type { Findings } from './sections/section.js';

const END_MARK = '<!-- end -->';

function writeAtomically(file: string, text: string): void {
  writeFileSync(`${file}.new`, text);
  renameSync(`${file}.new`, file);
}

function fillIn(file: string, name: string, lines: readonly string[]): void {
  const page = readFileSync(file, 'utf8');
  const mark = `<!-- measured: ${name} -->`;
  const start = page.indexOf(mark);
  const end = page.indexOf(END_MARK, start);
  if (start < 0 || end < 0) throw new Failure(`${file} has no place for "${name}". Add ${mark} and ${END_MARK} to it.`);
  writeAtomically(file, [page.slice(0, start) + mark, ...lines, page.slice(end)].join('\n'));
}

export function publish(root: string, name: string, findings: Findings, page = 'performance.md'): void {
  const { lines, chart, headline } = findings;
  const chartFile = `performance-${name}.svg`;
  const figure = chart === undefined ? [] : [`![A chart of the table below](${chartFile})`, ''];
  const hardware = `Measured on ${describeHardware()}.`;
  fillIn(join(root, 'docs', page), name, [...figure, ...lines, '', hardware]);
  if (chart !== undefined) writeAtomically(join(root, 'docs', chartFile), chart);
  if (headline !== undefined) fillIn(join(root, 'README.md'), name, [headline, hardware]);
}
