import { invalidArgument } from '@haft/core/internal';

/** The text of the quoted field that opens at `start`, and the position after its closing quote. */
function readQuoted(line: string, start: number, delimiter: string): [field: string, end: number] {
  let close = line.indexOf('"', start + 1);
  while (close >= 0 && line[close + 1] === '"') close = line.indexOf('"', close + 2);
  if (close < 0 || (close + 1 < line.length && line[close + 1] !== delimiter)) {
    throw invalidArgument('a quoted field must end with a quote before the delimiter, and double any quote inside.');
  }
  return [line.slice(start + 1, close).replaceAll('""', '"'), close + 1];
}

function readPlain(line: string, start: number, delimiter: string, usesQuotes: boolean): [field: string, end: number] {
  const found = line.indexOf(delimiter, start);
  const end = found < 0 ? line.length : found;
  const field = line.slice(start, end);
  if (/[\r\n]/.test(field) || (usesQuotes && field.includes('"'))) {
    throw invalidArgument('a field that is not quoted cannot hold a quote or a line break.');
  }
  return [field, end];
}

/** The fields of one record, of which at most `most` are read. */
export function splitRecord(line: string, delimiter: string, usesQuotes: boolean, most: number): string[] {
  const fields: string[] = [];
  for (let position = 0; position < line.length && fields.length < most; position++) {
    if (line[position] === '\n' || line[position] === '\r') continue;
    const isQuoted = usesQuotes && line[position] === '"';
    const [field, end] = isQuoted
      ? readQuoted(line, position, delimiter)
      : readPlain(line, position, delimiter, usesQuotes);
    fields.push(field);
    position = end;
  }
  return line.endsWith(delimiter) && fields.length < most ? [...fields, ''] : fields;
}
