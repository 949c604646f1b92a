// Reads a table's keys and values from a text file, as InitializeTableFromTextFile does.

import type { DType, HostTensor } from '@haft/core';
import { encodeNumbers, invalidArgument, isFloat, isInteger } from '@haft/core/internal';
import { intAttr, textAttr } from '../graph/attrs.js';
import type { NodeDef } from '../graph/body.js';

/** The two columns that every line has. */
const [WHOLE_LINE, LINE_NUMBER] = [-2, -1];
const INTEGER = /^\s*[-+]?\d+\s*$/;

/** A vocabulary may hold any bytes, so its text has one character for each byte. */
const BYTES = 'latin1';

function linesOf(bytes: Uint8Array, size: number, path: string): string[] {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(BYTES);
  const all = text.replaceAll('\r', '').split('\n', size < 0 ? undefined : size + 1);
  if (all.at(-1) === '' && (size < 0 || all.length <= size)) all.pop();
  if (all.length < size) throw invalidArgument(`${path} should have ${size} lines, but has ${all.length}.`);
  const lines = size < 0 ? all : all.slice(0, size);
  if (lines.includes('')) throw invalidArgument(`line ${lines.indexOf('') + 1} of ${path} is empty.`);
  return lines;
}

function toNumber(word: string, dtype: DType): number | bigint | undefined {
  if (isFloat(dtype)) return word.trim() === '' || Number.isNaN(Number(word)) ? undefined : Number(word);
  if (!isInteger(dtype) || !INTEGER.test(word)) return undefined;
  const value = BigInt(word);
  return BigInt.asIntN(dtype === 'int32' ? 32 : 64, value) === value ? value : undefined;
}

function toTensor(words: readonly string[], dtype: DType, path: string): HostTensor {
  const shape = [words.length];
  if (dtype === 'string') return { dtype, shape, data: words.map((word) => new Uint8Array(Buffer.from(word, BYTES))) };
  const numbers = words.map((word, line) => {
    const value = toNumber(word, dtype);
    if (value === undefined) throw invalidArgument(`line ${line + 1} of ${path} has no ${dtype} where one should be.`);
    return value;
  });
  return encodeNumbers(numbers, dtype, shape);
}

/** The keys, and then the values. */
export function parseVocabulary(
  node: NodeDef,
  bytes: Uint8Array,
  dtypes: readonly DType[],
  path: string,
): HostTensor[] {
  const lines = linesOf(bytes, intAttr(node, 'vocab_size', -1), path);
  const delimiter = textAttr(node, 'delimiter') ?? '\t';
  const offset = intAttr(node, 'offset', 0);
  const wordAt = (column: number, line: string, number: number): string => {
    if (column === LINE_NUMBER) return String(number + offset);
    const word = column === WHOLE_LINE ? line : line.split(delimiter)[column];
    if (word === undefined) throw invalidArgument(`line ${number + 1} of ${path} has no column ${column}.`);
    return word;
  };
  return [intAttr(node, 'key_index'), intAttr(node, 'value_index')].map((column, index) => {
    const words = lines.map((line, number) => wordAt(column, line, number));
    return toTensor(words, dtypes[index], path);
  });
}
