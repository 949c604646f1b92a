// Splits text into rows of cells, with the csv-parse library.

import { createRequire } from 'node:module';
import { yieldIfOverdue } from '@haft/core/internal';
import type { Options } from 'csv-parse';
import { problemAt } from './options.js';

export interface Row {
  /** Trimmed, unless they were in quotes. */
  readonly cells: readonly string[];
  /** Where it starts and ends, counted from 1. */
  readonly line: number;
  readonly lastLine: number;
}

/** Bounds the memory that a quote which is never closed can take. */
const MAX_ROW_BYTES = 2 ** 24;

function newlinesIn(cells: readonly string[]): number {
  let count = 0;
  for (const cell of cells) count += cell.includes('\n') ? cell.split('\n').length - 1 : 0;
  return count;
}

/** Lines that are skipped need not be valid, so they never reach the parser. */
async function* afterLines(text: AsyncIterable<string> | Iterable<string>, count: number): AsyncGenerator<string> {
  let remaining = count;
  for await (const piece of text) {
    let start = 0;
    for (; remaining > 0 && piece.includes('\n', start); remaining--) start = piece.indexOf('\n', start) + 1;
    if (remaining === 0) yield piece.slice(start);
  }
}

/** The rows of each piece of text in turn. Lines with nothing on them give none. */
export async function* rowsOf(
  path: string,
  text: AsyncIterable<string> | Iterable<string>,
  delimiter: string,
  skipLines: number,
): AsyncGenerator<Row[]> {
  const { Parser } = createRequire(import.meta.url)('csv-parse') as typeof import('csv-parse');
  const rows: Row[] = [];
  let lastLine = skipLines;
  const collect: Options['on_record'] = (cells, { lines }) => {
    lastLine = skipLines + lines;
    rows.push({ cells, line: lastLine - newlinesIn(cells), lastLine });
    return null;
  };
  const parser = new Parser({
    delimiter,
    record_delimiter: '\n',
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    trim: true,
    max_record_size: MAX_ROW_BYTES,
    on_record: collect,
  });
  parser.on('error', () => {}).resume();
  const feed = (send: (done: (error?: Error | null) => void) => void): Promise<void> =>
    new Promise((resolve, reject) => {
      send((error) => {
        if (!error) return resolve();
        const { index = 0, code } = error as { index?: number; code?: string };
        const problem =
          code === 'CSV_MAX_RECORD_SIZE'
            ? 'the row is longer than the limit of 16 MiB. Perhaps a quote is not closed.'
            : 'a quote is not closed, or has text after it. Inside quotes, write a quote as two.';
        reject(problemAt(path, lastLine + 1, index + 1, problem));
      });
    });
  try {
    for await (const piece of afterLines(text, skipLines)) {
      await yieldIfOverdue();
      const failure = await feed((done) => parser.write(piece, done)).catch((error: unknown) => error);
      yield rows.splice(0);
      if (failure !== undefined) throw failure;
    }
    const failure = await feed((done) => parser.end(done)).catch((error: unknown) => error);
    yield rows.splice(0);
    if (failure !== undefined) throw failure;
  } finally {
    parser.destroy();
  }
}

export function isBlank({ cells }: Row): boolean {
  return cells.every((cell) => cell === '');
}
