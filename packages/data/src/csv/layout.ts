// Finds, from the start of a file, its delimiter, where its table begins, and the names of its columns.

import { invalidArgument } from '@haft/core/internal';
import { looksNumeric } from './numbers.js';
import { type CsvOptions, problemAt, quote } from './options.js';
import { isBlank, type Row, rowsOf } from './records.js';
import { textOf } from './text.js';

export interface Layout {
  readonly delimiter: string;
  /** The number of lines above the first row of data. */
  readonly dataStart: number;
  /** Empty for a column whose header cell is. */
  readonly names: readonly string[];
}

/** Where several fit equally well, the first wins: a comma is the likeliest to be inside a cell. */
const DELIMITERS = ['\t', ';', '|', ','];
/** For a file of one column: a control character that text does not hold. */
export const NO_DELIMITER = '\x1f';
const SAMPLE_LINES = 200;
const SAMPLE_CHARACTERS = 2 ** 24;

interface Reading {
  readonly delimiter: string;
  readonly rows: readonly Row[];
  /** The commonest number of cells, and how many rows have it. */
  readonly width: number;
  readonly votes: number;
}

async function sampleOf(path: string, encoding: string, lines: number): Promise<string> {
  let [sample, count] = ['', 0];
  for await (const piece of textOf(path, encoding)) {
    sample += piece;
    count += piece.split('\n').length - 1;
    if (count >= lines || sample.length >= SAMPLE_CHARACTERS) break;
  }
  return sample.slice(0, sample.lastIndexOf('\n') + 1);
}

async function tryDelimiter(path: string, sample: string, delimiter: string, skipLines: number): Promise<Reading> {
  const rows: Row[] = [];
  try {
    for await (const some of rowsOf(path, [sample], delimiter, skipLines))
      rows.push(...some.filter((row) => !isBlank(row)));
  } catch (error) {
    // The sample may end inside quotes. A real fault is reported when the whole file is read.
    if (rows.length === 0 && delimiter === NO_DELIMITER) throw error;
  }
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  const [width, votes] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
  return { delimiter, rows, width, votes };
}

/** Splitting `1,5` under a header of one cell would make a table out of a column with decimal commas. */
function splitsDecimals({ delimiter, rows, width }: Reading): boolean {
  const isNumber = ({ cells }: Row): boolean => looksNumeric(cells.join(','));
  const start = rows.findIndex(isNumber);
  if (delimiter !== ',' || width !== 2 || start < 1) return false;
  return rows.slice(0, start).every(({ cells }) => cells.length === 1) && rows.slice(start).every(isNumber);
}

async function chooseReading(
  path: string,
  sample: string,
  given: string | undefined,
  skipLines: number,
): Promise<Reading> {
  if (given !== undefined) return tryDelimiter(path, sample, given, skipLines);
  let best: Reading | undefined;
  for (const delimiter of DELIMITERS.filter((each) => sample.includes(each))) {
    const reading = await tryDelimiter(path, sample, delimiter, skipLines);
    if (reading.width > 1 && reading.votes > (best?.votes ?? 0) && !splitsDecimals(reading)) best = reading;
  }
  return best ?? tryDelimiter(path, sample, NO_DELIMITER, skipLines);
}

function filledCount({ cells }: Row): number {
  return cells.filter((cell) => cell !== '').length;
}

/** The number of cells up to the last that is filled. */
export function usedWidth({ cells }: Row): number {
  return cells.findLastIndex((cell) => cell !== '') + 1;
}

function hasNumbers({ cells }: Row): boolean {
  return cells.some(looksNumeric);
}

/** The position of the table's first row, below any titles and notes. */
function tableStart(path: string, { rows, width: cellCount }: Reading): number {
  // A delimiter at the end of each row adds no column.
  const full = rows.filter(({ cells }) => cells.length === cellCount);
  const width = full.reduce((widest, row) => Math.max(widest, usedWidth(row)), 0);
  for (const [index, row] of rows.entries()) {
    const [next, third] = rows.slice(index + 1, index + 3);
    if (next === undefined) return index;
    const isSetApart = next.line > row.lastLine + 1;
    const nextIsHeader = filledCount(next) === width && !hasNumbers(next) && third !== undefined && hasNumbers(third);
    const isNote = row.cells[0].startsWith('#') && (usedWidth(row) < width || nextIsHeader);
    if (isNote || (isSetApart && nextIsHeader)) continue;
    if (
      usedWidth(row) >= width ||
      (row.cells.length === cellCount && filledCount(row) > 1 && !nextIsHeader && !isSetApart)
    )
      return index;
    if (filledCount(row) === 1 || isSetApart || nextIsHeader || usedWidth(next) < width) continue;
    const problem = `this row has ${usedWidth(row)} cells, but those below have ${width}. If it is a title, pass { skipLines: ${row.lastLine} }; if it is the header, also pass { header: false, names }.`;
    throw problemAt(path, row.line, usedWidth(row) + 1, problem);
  }
  return 0;
}

function checkHeader(path: string, header: Row, isFirst: boolean): void {
  const isData = header.cells.every((cell) => cell === '' || looksNumeric(cell));
  const hasFraction = header.cells.some((cell) => looksNumeric(cell) && /[.,]\d/.test(cell));
  if (!isData && !hasFraction) return;
  const column = header.cells.findIndex(looksNumeric);
  const start = isFirst ? '' : ' To choose where the table starts, pass { skipLines }.';
  const problem = `${quote(header.cells[column])} looks like data, not a name. Pass { header: false } if there is no header, or { header: true } if this is it.${start}`;
  throw problemAt(path, header.line, column + 1, problem);
}

export async function findLayout(path: string, encoding: string, options: CsvOptions): Promise<Layout> {
  const sample = await sampleOf(path, encoding, SAMPLE_LINES + (options.skipLines ?? 0));
  // Excel reads the delimiter from such a first line.
  const declared = /^"?sep=(.)"?[^\w\n]*\n/.exec(sample)?.[1];
  const skipLines = options.skipLines ?? (declared === undefined ? 0 : 1);
  const reading = await chooseReading(path, sample, options.delimiter ?? declared, skipLines);
  const { delimiter, rows } = reading;
  if (rows.length === 0) throw invalidArgument(`${path} has no rows.`);
  const start = options.skipLines === undefined ? tableStart(path, reading) : 0;
  const first = rows[start];
  if (options.header === undefined) checkHeader(path, first, start === 0);

  const hasHeader = options.header !== false;
  const names = options.names ?? first.cells.map((cell) => (hasHeader ? cell.trim() : ''));
  if (names.length < usedWidth(first) || names.length > first.cells.length) {
    throw problemAt(
      path,
      first.line,
      undefined,
      `there are ${first.cells.length} columns, but names has ${names.length}.`,
    );
  }
  const repeated = names.findIndex((name, index) => name !== '' && names.indexOf(name) < index);
  if (repeated >= 0) {
    const problem = `two columns are called ${quote(names[repeated])}. Pass { names } to name them all.`;
    throw problemAt(path, first.line, repeated + 1, problem);
  }
  return { delimiter, dataStart: hasHeader ? first.lastLine : first.line - 1, names };
}
