import { type DType, StatusError } from '@haft/core';
import { invalidArgument, isComplex, isDType, isOpaque } from '@haft/core/internal';
import type { ReadOptions } from '@haft/formats';
import { describe, isPlainObject } from '@haft/tensor/internal';

/** All but `columns` and `context` are found out from the file. A message names the one to give where that fails. */
export interface CsvOptions extends ReadOptions {
  /** The names of the columns to read. The default is all. */
  readonly columns?: readonly string[];
  /** By the column's name. */
  readonly dtypes?: Readonly<Record<string, DType>>;
  /** Whether the table starts with its names. Without them the columns are `column1`, `column2` and so on. */
  readonly header?: boolean;
  /** Names to use for all the columns, in place of the header's. */
  readonly names?: readonly string[];
  /** The number of lines above the table. */
  readonly skipLines?: number;
  /** The number of rows at the end, such as totals or notes, that are not data. */
  readonly skipLastRows?: number;
  readonly delimiter?: string;
  readonly decimal?: '.' | ',';
  /** Any that `TextDecoder` knows. */
  readonly encoding?: string;
  /** What stands for NaN in a numeric column, besides an empty cell and `NA`, `N/A`, `#N/A`, `NaN` and `null`. */
  readonly missing?: readonly string[];
}

const isStrings = (value: unknown): boolean => Array.isArray(value) && value.every((each) => typeof each === 'string');
const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const isColumnType = (value: unknown): boolean => isDType(value) && !isOpaque(value) && !isComplex(value);

function isEncoding(label: unknown): boolean {
  try {
    return typeof label === 'string' && new TextDecoder(label).encoding !== '';
  } catch {
    return false;
  }
}

const RULES: Readonly<Record<Exclude<keyof CsvOptions, 'context'>, [string, (value: unknown) => boolean]>> = {
  columns: ['a list of names', isStrings],
  dtypes: ["like { age: 'int32' }", (value) => isPlainObject(value) && Object.values(value).every(isColumnType)],
  header: ['true or false', (value) => typeof value === 'boolean'],
  names: ['a list of names', isStrings],
  skipLines: ['a whole number', isCount],
  skipLastRows: ['a whole number', isCount],
  delimiter: ["a character such as ';'", (value) => typeof value === 'string' && /^[^"\r\n]+$/.test(value)],
  decimal: ["'.' or ','", (value) => value === '.' || value === ','],
  encoding: ["the name of one, such as 'windows-1250'", isEncoding],
  missing: ['a list of strings', isStrings],
};

export function checkOptions(op: string, options: CsvOptions): void {
  if (!isPlainObject(options)) throw invalidArgument(`${op}: the options must be an object, not ${describe(options)}.`);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || name === 'context') continue;
    if (!Object.hasOwn(RULES, name)) throw invalidArgument(`${op}: there is no option ${name}.`);
    const [expected, isValid] = RULES[name as keyof typeof RULES];
    if (!isValid(value)) throw invalidArgument(`${op}: ${name} must be ${expected}, not ${describe(value)}.`);
  }
}

const LONGEST_QUOTE = 40;

export function quote(text: string): string {
  return `'${text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text}'`;
}

/** `column` is a name, or a number counted from 1. */
export function problemAt(
  path: string,
  line: number,
  column: string | number | undefined,
  problem: string,
): StatusError {
  const where = column === undefined ? '' : `, column ${typeof column === 'string' ? quote(column) : column}`;
  return new StatusError('INVALID_ARGUMENT', `${path}, line ${line}${where}: ${problem}`);
}
