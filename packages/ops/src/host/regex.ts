// Regular expressions in RE2's syntax, which match bytes in linear time.

import { invalidArgument } from '@haft/core/internal';
import { fromBinary, isTrailByte, toBinary } from './bytes.js';
import { libraries } from './libraries.js';

type Regex = ReturnType<ReturnType<typeof libraries.re2>['RE2JS']['compile']>;

const MOST_CACHED = 64;
const compiled = new Map<string, Regex>();

export function compileRegex(pattern: string): Regex {
  const known = compiled.get(pattern);
  if (known !== undefined) return known;
  const { RE2JS } = libraries.re2();
  try {
    const regex = RE2JS.compile(pattern);
    if (compiled.size === MOST_CACHED) compiled.clear();
    compiled.set(pattern, regex);
    return regex;
  } catch (error) {
    throw invalidArgument(`the pattern ${JSON.stringify(pattern)} is not valid RE2: ${(error as Error).message}.`);
  }
}

/** Literal text, and the numbers of groups. */
function parseRewrite(rewrite: string): (string | number)[] {
  return rewrite.split(/(\\.?)/s).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (piece === '\\\\') return '\\';
    if (/\d/.test(piece)) return Number(piece[1]);
    throw invalidArgument(`in the rewrite, a backslash must be followed by a digit or a backslash, unlike ${piece}.`);
  });
}

/** What replaces the first match in a string, or all of them. `rewrite` is a binary string. */
export function replacer(pattern: string, rewrite: string, isGlobal: boolean): (bytes: Uint8Array) => Uint8Array {
  const regex = compileRegex(pattern);
  const pieces = parseRewrite(rewrite);
  // RE2 replaces nothing when the rewrite names a group that the pattern lacks.
  if (pieces.some((piece) => typeof piece === 'number' && piece > regex.groupCount())) return (bytes) => bytes;
  return (bytes) => {
    const matcher = regex.matcher(bytes);
    const between = (start: number, end: number): string => toBinary(bytes.subarray(start, end));
    let [result, copied, position, lastEnd] = ['', 0, 0, -1];
    while (position <= bytes.length && matcher.find(position)) {
      if (matcher.end() === lastEnd) {
        // An empty match where the last one ended does not count, so the search moves on by a character.
        do position++;
        while (isTrailByte(bytes[position]));
        continue;
      }
      result += between(copied, matcher.start());
      for (const piece of pieces) {
        result += typeof piece === 'string' ? piece : between(matcher.start(piece), matcher.end(piece));
      }
      copied = position = lastEnd = matcher.end();
      if (!isGlobal) break;
    }
    return lastEnd < 0 ? bytes : fromBinary(result + between(copied, bytes.length));
  };
}
