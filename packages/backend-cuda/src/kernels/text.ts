/** Source text in pieces, each of one or more lines. `false` stands for a piece that is left out. */
export type Lines = string | false | readonly Lines[];

function flatten(lines: Lines): string[] {
  if (lines === false) return [];
  return typeof lines === 'string' ? lines.split('\n') : lines.flatMap(flatten);
}

/** Joins the lines, indented by their braces. */
export function render(lines: Lines): string {
  let depth = 0;
  let text = '';
  for (const untrimmed of flatten(lines)) {
    const line = untrimmed.trim();
    if (line.startsWith('}')) depth--;
    if (line !== '') text += `${'  '.repeat(depth)}${line}\n`;
    if (line.endsWith('{')) depth++;
  }
  return text;
}

/** A loop that the compiler must unroll, so that arrays indexed by `k` stay in registers. */
export function unrolled(count: number, body: Lines): Lines {
  return ['#pragma unroll', `for (int k = 0; k < ${count}; k++) {`, body, '}'];
}

/** `{ size0: a, size1: b }` for the prefix `size` and the values `[a, b]`. */
export function numbered<T>(prefix: string, values: readonly T[]): Record<string, T> {
  return Object.fromEntries(values.map((value, index) => [`${prefix}${index}`, value]));
}
