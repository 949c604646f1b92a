// A CSV file that has been looked through once, so that its rows can then be read in order into columns of known types.

import { StatusError } from '@haft/core';
import {
  checkHeapRoom,
  HEAP_BYTES,
  type IntegerDType,
  integerRange,
  invalidArgument,
  isBigInteger,
  isFloat,
} from '@haft/core/internal';
import { contextOf, toPath } from '@haft/formats/internal';
import { scope, type Tensor, type TensorValues, tensor } from '@haft/tensor';
import { type Column, ColumnSurvey, settleColumns } from './column-types.js';
import { findLayout, type Layout, NO_DELIMITER, usedWidth } from './layout.js';
import { isMissing, spellNumber } from './numbers.js';
import { type CsvOptions, checkOptions, problemAt, quote } from './options.js';
import { isBlank, type Row, rowsOf } from './records.js';
import { detectEncoding, textOf } from './text.js';

type Value = number | bigint | boolean | string;

interface File {
  readonly path: string;
  readonly encoding: string;
  readonly layout: Layout;
  readonly options: CsvOptions;
}

export interface Table extends File {
  readonly columns: readonly Column[];
  readonly rowCount: number;
}

const BOOLEANS = new Map([
  ['true', true],
  ['1', true],
  ['yes', true],
  ['false', false],
  ['0', false],
  ['no', false],
]);

const TOTAL = /^(grand total|totals?|sum|summe|gesamt):?$/i;

async function* dataRows({ path, encoding, layout, options }: File): AsyncGenerator<Row[]> {
  const { delimiter, dataStart, names } = layout;
  const required = names.findLastIndex((name) => name !== '') + 1 || names.length;
  const latest: Row[] = [];
  for await (const rows of rowsOf(path, textOf(path, encoding), delimiter, dataStart)) {
    // In a single column, `""` is how an empty cell is told from an empty line.
    latest.push(...(delimiter === NO_DELIMITER ? rows : rows.filter((row) => !isBlank(row))));
    const kept = latest.splice(0, latest.length - (options.skipLastRows ?? 0));
    const odd = kept.find(
      (row) => row.cells.length < required || (row.cells.length > names.length && usedWidth(row) > names.length),
    );
    if (odd !== undefined) {
      const count = odd.cells.length;
      const problem =
        `this row has ${count} ${count === 1 ? 'cell' : 'cells'}, but the table has ${names.length} columns. Put a cell that ` +
        'holds the delimiter in quotes, or pass { delimiter }, { skipLines } or { skipLastRows } if the table was misread.';
      throw problemAt(path, odd.line, Math.min(count, names.length) + 1, problem);
    }
    yield kept;
  }
}

function surveysFor({ path, layout, options }: File): ColumnSurvey[] {
  const taken = new Set(layout.names);
  const names = layout.names.map((name, position) => {
    let made = `column${position + 1}`;
    while (taken.has(made)) made += '_';
    return name || made;
  });
  const unknown = [...(options.columns ?? []), ...Object.keys(options.dtypes ?? {})].find(
    (name) => !names.includes(name),
  );
  if (unknown !== undefined)
    throw invalidArgument(`${path} has no column ${quote(unknown)}. It has: ${names.join(', ')}.`);
  return (options.columns ?? names).map((name) => new ColumnSurvey(name, names.indexOf(name), options));
}

function isTotal({ cells }: Row): boolean {
  return TOTAL.test(cells.find((cell) => cell !== '') ?? '');
}

export async function openTable(op: string, given: string | URL, options: CsvOptions): Promise<Table> {
  const path = toPath(given, op);
  checkOptions(op, options);
  contextOf(options, op);
  const encoding = options.encoding ?? (await detectEncoding(path));
  const file = { path, encoding, options, layout: await findLayout(path, encoding, options) };
  const surveys = surveysFor(file);
  let rowCount = 0;
  let firstTotal: Row | undefined;
  let last: Row | undefined;
  for await (const rows of dataRows(file)) {
    rowCount += rows.length;
    firstTotal ??= rows.find(isTotal);
    last = rows.at(-1) ?? last;
    for (const survey of surveys) {
      for (const { cells, line } of rows) survey.note(cells[survey.position] ?? '', line);
    }
  }
  if (last !== undefined && last === firstTotal && options.skipLastRows === undefined) {
    const problem = 'the last row looks like a total. Pass { skipLastRows: 1 } to leave it out, or 0 to keep it.';
    throw problemAt(path, last.line, last.cells.findIndex((cell) => cell !== '') + 1, problem);
  }
  // Spreadsheets leave columns that have neither a name nor a value.
  const used = surveys.filter(
    ({ isEmpty, position }) => !isEmpty || file.layout.names[position] !== '' || options.columns,
  );
  return { ...file, rowCount, columns: settleColumns(path, used, file.layout.delimiter) };
}

function parseCell(cell: string, { dtype, decimal }: Column, { missing }: CsvOptions): Value | undefined {
  if (dtype === 'string') return cell;
  const text = cell.trim();
  if (dtype === 'bool') return BOOLEANS.get(text.toLowerCase());
  if (isMissing(text, missing)) return isFloat(dtype) ? Number.NaN : undefined;
  const spelt = spellNumber(text, decimal);
  if (spelt === undefined || isFloat(dtype)) return spelt && Number(spelt);
  const digits = /^([+-]?\d+)(?:\.0*)?$/.exec(spelt)?.[1];
  const [least, most] = integerRange(dtype as IntegerDType);
  if (digits === undefined || BigInt(digits) < least || BigInt(digits) > most) return undefined;
  return isBigInteger(dtype) ? BigInt(digits) : Number(digits);
}

function toTensors(table: Table, values: readonly ArrayLike<Value>[]): Record<string, Tensor> {
  const { context } = table.options;
  const entries = scope(() =>
    table.columns.map(({ name, dtype }, index) => [name, tensor(values[index] as TensorValues, { dtype, context })]),
  );
  return Object.fromEntries(entries);
}

/** Floats are collected outside the heap. */
function heapBytesOfCell({ dtype }: Column): number {
  if (dtype === 'string') return HEAP_BYTES.string + HEAP_BYTES.view;
  if (isBigInteger(dtype)) return HEAP_BYTES.bigint;
  return dtype === 'float32' || dtype === 'float64' ? 0 : HEAP_BYTES.number;
}

/** Each batch but the last has `batchSize` rows. A table without rows gives none. */
export async function* batchesOf(table: Table, batchSize: number): AsyncGenerator<Record<string, Tensor>> {
  const { path, columns, options, rowCount } = table;
  const held = Math.min(batchSize, rowCount);
  const bytesOfRow = columns.reduce((total, column) => total + heapBytesOfCell(column), 0);
  checkHeapRoom(held * bytesOfRow, () => `${path}: unless streamCsv reads fewer at a time, its ${held} rows`);
  const changed = (): StatusError => new StatusError('DATA_LOSS', `${path} changed while it was being read.`);
  let [values, filled, done]: [{ [row: number]: Value; length: number }[], number, number] = [[], 0, 0];
  for await (const rows of dataRows(table)) {
    for (const { cells, line } of rows) {
      if (done === rowCount) throw changed();
      const size = Math.min(batchSize, rowCount - done + filled);
      if (filled === 0)
        values = columns.map(({ dtype }) =>
          dtype === 'float32' ? new Float32Array(size) : dtype === 'float64' ? new Float64Array(size) : [],
        );
      for (const [index, column] of columns.entries()) {
        const cell = cells[column.position] ?? '';
        const value = parseCell(cell, column, options);
        if (value === undefined) {
          throw problemAt(
            path,
            line,
            column.name,
            `${quote(cell)} is not a valid ${column.dtype}. Choose another in { dtypes }.`,
          );
        }
        values[index][filled] = value;
      }
      done++;
      if (++filled < size) continue;
      filled = 0;
      yield toTensors(table, values);
    }
  }
  if (done < rowCount) throw changed();
}

export function emptyColumns(table: Table): Record<string, Tensor> {
  return toTensors(
    table,
    table.columns.map(() => []),
  );
}
