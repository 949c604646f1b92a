// NumPy's strings, which are bytes or UTF-32, padded with zeros to one width.

import { isUtf8 } from 'node:buffer';
import { allocateHost, bytesOf, invalidArgument, type NumericData } from '@haft/core/internal';
import { dataLoss } from '../io/errors.js';
import type { ElementFormat } from './header.js';

function withoutPadding<T extends Uint8Array | Uint32Array>(item: T): T {
  return item.subarray(0, item.findLastIndex((unit) => unit !== 0) + 1) as T;
}

/** `bytes` is little-endian, and starts its buffer. Text becomes UTF-8. */
export function decodeString(bytes: Uint8Array, index: number, format: ElementFormat, subject: string): Uint8Array {
  const { itemBytes, isUnicode } = format;
  if (!isUnicode) return withoutPadding(bytes.subarray(index * itemBytes, (index + 1) * itemBytes));
  let text = '';
  for (const point of withoutPadding(new Uint32Array(bytes.buffer, index * itemBytes, itemBytes / 4))) {
    const isCharacter = point < 0xd800 || (point > 0xdfff && point <= 0x10ffff);
    if (!isCharacter) throw dataLoss(`${subject} holds the code point ${point}, which is not a character.`);
    text += String.fromCodePoint(point);
  }
  return Buffer.from(text);
}

/** As text, which is what Python code expects, unless one of the strings is not UTF-8. */
export function encodeStrings(strings: readonly Uint8Array[], subject: string): { descr: string; bytes: Uint8Array } {
  if (strings.some((string) => string.at(-1) === 0)) {
    throw invalidArgument(`${subject} has a string that ends with a zero byte, which NumPy would drop.`);
  }
  const isText = strings.every((string) => isUtf8(string));
  const items: readonly ArrayLike<number>[] = isText
    ? strings.map((string) => Array.from(Buffer.from(string).toString(), (each) => each.codePointAt(0) as number))
    : strings;
  const width = items.reduce((widest, { length }) => Math.max(widest, length), 1);
  const { data } = allocateHost({ dtype: isText ? 'uint32' : 'uint8', shape: [items.length, width] });
  for (const [i, item] of items.entries()) (data as Uint32Array).set(item, i * width);
  return { descr: `${isText ? '<U' : '|S'}${width}`, bytes: bytesOf(data as NumericData) };
}
