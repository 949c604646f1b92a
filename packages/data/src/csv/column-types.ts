// Settles each column's dtype and decimal mark from all its cells.

import type { DType } from '@haft/core';
import { type Decimal, isMissing, spellNumber } from './numbers.js';
import { type CsvOptions, problemAt, quote } from './options.js';

export interface Column {
  readonly name: string;
  /** Among a row's cells. */
  readonly position: number;
  readonly dtype: DType;
  readonly decimal: Decimal;
}

interface Cell {
  readonly text: string;
  readonly line: number;
}

/** Up to this share, text among numbers is more likely a mistake than a sign of a column of text. */
const STRAY_SHARE = 0.1;
const FLOAT32_MAX = 3.4028234663852886e38;
const CODE = /^0\d+$/;
const INTEGER = /^[+-]?\d+$/;

/** What a column's numbers need, when they are read with one decimal mark. */
class Range {
  /** The first cell that only this mark can read. */
  proof: Cell | undefined;
  areIntegers = true;
  fitsFloat32 = true;
  fitsInt64 = true;

  note(spelt: string): void {
    const value = Number(spelt);
    const isInteger = INTEGER.test(spelt);
    this.areIntegers &&= isInteger;
    if (Math.abs(value) <= 2 ** 24) return;
    if (isInteger || (Math.abs(value) > FLOAT32_MAX && Number.isFinite(value))) this.fitsFloat32 = false;
    if (isInteger && BigInt.asIntN(64, BigInt(spelt)) !== BigInt(spelt)) this.fitsInt64 = false;
  }
}

export class ColumnSurvey {
  readonly ranges = { '.': new Range(), ',': new Range() };
  numbers = 0;
  texts = 0;
  missing = 0;
  isEmpty = true;
  hasCodes = false;
  firstText: Cell | undefined;
  hasOneText = true;
  /** The first cell, such as `1,234`, that is another number under each mark. */
  ambiguous: Cell | undefined;

  constructor(
    readonly name: string,
    readonly position: number,
    private readonly options: CsvOptions,
  ) {}

  get isNumeric(): boolean {
    const asked = this.askedType;
    return asked === undefined ? this.texts === 0 && !this.hasCodes : asked !== 'string' && asked !== 'bool';
  }

  get askedType(): DType | undefined {
    const { dtypes } = this.options;
    return dtypes !== undefined && Object.hasOwn(dtypes, this.name) ? dtypes[this.name] : undefined;
  }

  note(cell: string, line: number): void {
    const text = cell.trim();
    this.isEmpty &&= text === '';
    if (isMissing(text, this.options.missing)) {
      this.missing++;
      return;
    }
    const { decimal } = this.options;
    const dot = decimal === ',' ? undefined : spellNumber(text, '.');
    const comma = decimal === '.' ? undefined : spellNumber(text, ',');
    if (dot === undefined && comma === undefined) {
      this.texts++;
      this.firstText ??= { text, line };
      this.hasOneText &&= text === this.firstText.text;
      return;
    }
    this.numbers++;
    this.hasCodes ||= CODE.test(text);
    if (dot === undefined) this.ranges[','].proof ??= { text, line };
    else this.ranges['.'].note(dot);
    if (comma === undefined) this.ranges['.'].proof ??= { text, line };
    else this.ranges[','].note(comma);
    if (dot !== undefined && comma !== undefined && dot !== comma) this.ambiguous ??= { text, line };
  }
}

function checkStrayText(path: string, survey: ColumnSurvey): void {
  const { firstText, numbers, texts, name } = survey;
  if (firstText === undefined || survey.askedType !== undefined || survey.hasCodes || texts >= numbers) return;
  if (!survey.hasOneText && texts > STRAY_SHARE * (numbers + texts)) return;
  const text = quote(firstText.text);
  const problem =
    `${text} is not a number, though ${numbers} other cells are. Pass { missing: [${text}] } to read it as NaN, ` +
    `{ dtypes: { ${JSON.stringify(name)}: 'string' } } to read the column as text, or { skipLines } if the table starts lower.`;
  throw problemAt(path, firstText.line, name, problem);
}

/** `marks` are those that the file's numeric columns prove to be in use. */
function decimalOf(path: string, survey: ColumnSurvey, marks: readonly Decimal[], delimiter: string): Decimal {
  const [dot, comma] = [survey.ranges['.'].proof, survey.ranges[','].proof];
  const advice = "Pass { decimal: '.' } or { decimal: ',' } to say which mark is the decimal one.";
  if (dot !== undefined && comma !== undefined) {
    const [first, second] = dot.line < comma.line ? [dot, comma] : [comma, dot];
    const problem = `${quote(second.text)} has another decimal mark than ${quote(first.text)} on line ${first.line}. ${advice}`;
    throw problemAt(path, second.line, survey.name, problem);
  }
  if (comma !== undefined) return ',';
  const { ambiguous } = survey;
  if (dot !== undefined || ambiguous === undefined) return '.';
  if (marks.length === 1) return marks[0];
  // Semicolons are used where the comma is the decimal mark, and other delimiters where the point is.
  const usual = delimiter === ';' ? ',' : '.';
  if (marks.length === 0 && ambiguous.text.includes(usual)) return usual;
  throw problemAt(
    path,
    ambiguous.line,
    survey.name,
    `${quote(ambiguous.text)} may be a fraction or in thousands. ${advice}`,
  );
}

export function settleColumns(path: string, surveys: readonly ColumnSurvey[], delimiter: string): Column[] {
  const numeric = surveys.filter((survey) => survey.isNumeric);
  const marks = (['.', ','] as const).filter((mark) => numeric.some(({ ranges }) => ranges[mark].proof !== undefined));
  return surveys.map((survey) => {
    const { name, position, askedType } = survey;
    checkStrayText(path, survey);
    if (!survey.isNumeric) return { name, position, dtype: askedType ?? 'string', decimal: '.' };
    const decimal = decimalOf(path, survey, marks, delimiter);
    const { fitsFloat32, fitsInt64, areIntegers } = survey.ranges[decimal];
    const wide = areIntegers && fitsInt64 && survey.missing === 0 ? 'int64' : 'float64';
    return { name, position, dtype: askedType ?? (fitsFloat32 ? 'float32' : wide), decimal };
  });
}
