import { readFileSync } from 'node:fs';

const UNITS = { ' MiB': 2 ** 20, ' GiB': 2 ** 30 };

/** The rows of docs/limits.md. A row's limit is the number that its text starts with. */
export const rows = Array.from(
  readFileSync(new URL('../../../../docs/limits.md', import.meta.url), 'utf8').matchAll(
    /^\| (?!What|---)(.*) \| (.*) \| `?(.*?)`? \|$/gm,
  ),
  ([, name, text, code]) => {
    const [, digits, power = 1, unit] = /^([\d,]*\d)(?:\^(\d+))?( [MG]iB)?/.exec(text);
    return { name, code, limit: Number(digits.replaceAll(',', '')) ** power * (UNITS[unit] ?? 1) };
  },
);

/** By the start of a row's name. */
export function limitOf(start: string) {
  return rows.find(({ name }) => name.startsWith(start)).limit;
}
