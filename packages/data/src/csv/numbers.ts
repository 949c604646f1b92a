// Numbers as people write them, with either decimal mark.

export type Decimal = '.' | ',';

const GROUP_SPACES = "[ \\u00a0\\u202f'’]";

/** Digits may be grouped in threes, by the other mark or by spaces. */
function pattern(decimal: string, other: string): RegExp {
  const whole = `(?:\\d+|[1-9]\\d{0,2}(?:${other}\\d{3})+|[1-9]\\d{0,2}(?:${GROUP_SPACES}\\d{3})+)`;
  return new RegExp(`^[+\\-−]?(?:${whole}(?:${decimal}\\d*)?|${decimal}\\d+)(?:[eE][+\\-]?\\d+)?$`);
}

const PATTERNS = { '.': pattern('\\.', ','), ',': pattern(',', '\\.') };
const NEEDS_CLEANING = /[^\d.eE+-]/;
const INFINITY = /^([+\-−]?)(?:inf|infinity|∞)$/i;
const MISSING = /^(?:|na|n\/a|#n\/a|[+-]?nan|null)$/i;

export function isMissing(cell: string, alsoMissing: readonly string[] | undefined): boolean {
  return (cell.length <= 4 && MISSING.test(cell)) || alsoMissing?.includes(cell) === true;
}

/** The number as JavaScript spells it, or undefined if the cell is not one under this decimal mark. */
export function spellNumber(cell: string, decimal: Decimal): string | undefined {
  if (!PATTERNS[decimal].test(cell)) {
    const sign = INFINITY.exec(cell)?.[1];
    return sign === undefined ? undefined : `${sign === '' || sign === '+' ? '' : '-'}Infinity`;
  }
  if (decimal === '.' && !NEEDS_CLEANING.test(cell)) return cell;
  const ungrouped = cell.replace('−', '-').replace(decimal === '.' ? /[^\d.eE+-]/g : /[^\d,eE+-]/g, '');
  return ungrouped.replace(',', '.');
}

export function looksNumeric(cell: string): boolean {
  return (spellNumber(cell, '.') ?? spellNumber(cell, ',')) !== undefined;
}
