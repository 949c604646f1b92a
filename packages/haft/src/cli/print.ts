export type Row = readonly string[];

/** Names come from files, and must not be able to send commands to the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** One very long name should not push every other row's value off the screen. */
const WIDEST_COLUMN = 60;

/** Lines of aligned columns. */
export function table(rows: readonly Row[], indent = ''): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { length }] of row.entries()) {
      widths[column] = Math.max(widths[column] ?? 0, Math.min(length, WIDEST_COLUMN));
    }
  }
  return cells.map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column])).join('  ')).trimEnd());
}

/** A titled table after an empty line, or nothing if it has no rows. */
export function section(title: string, rows: readonly Row[]): string[] {
  return rows.length === 0 ? [] : ['', printable(title), ...table(rows, '  ')];
}

export function printLines(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}

/** Maps are printed as objects. */
export function printJson(value: unknown): void {
  printLines([JSON.stringify(value, (_, each) => (each instanceof Map ? Object.fromEntries(each) : each), 2)]);
}
