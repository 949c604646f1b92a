// Splitting strings into tokens, and joining tokens into n-grams.

import type { HostTensor } from '@haft/core';
import { attr, defineOp, invalidArgument, type Operand, type OutputShape, requireRank } from '../define/index.js';
import { binariesOf, binaryTensor, textToBinary } from '../host/bytes.js';
import { checkListable, intVectorOf, sparseRows, splitsOf } from '../host/elements.js';
import { readSplits } from '../host/row-splits.js';

const TOKENS = { indices: 'int64', values: 'string', shape: 'int64' };

function tokenShapes(input: Operand, separator: Operand): OutputShape[] {
  requireRank(input, 1);
  requireRank(separator, 0);
  return [[null, 2], [null], [2]];
}

function tokenize(input: HostTensor, split: (text: string) => string[]): HostTensor[] {
  const rows = binariesOf(input).map(split);
  const lengths = rows.map((row) => row.length);
  return sparseRows(lengths, binaryTensor(rows.flat()));
}

function splitAtAny(text: string, delimiters: string): string[] {
  if (text === '' || delimiters === '') return text.split('');
  const tokens: string[] = [];
  let start = 0;
  for (let end = 0; end <= text.length; end++) {
    if (end < text.length && !delimiters.includes(text[end])) continue;
    tokens.push(text.slice(start, end));
    start = end + 1;
  }
  return tokens;
}

/** Each byte of `delimiter` is a delimiter. With none, each byte of the input is a token. */
export const StringSplit = defineOp('StringSplit', {
  inputs: { input: 'string', delimiter: 'string' },
  outputs: TOKENS,
  attrs: { skip_empty: attr.bool(true) },
  shapes: ({ input, delimiter }) => tokenShapes(input, delimiter),
  compute({ input, delimiter }, { skip_empty }) {
    const [delimiters] = binariesOf(delimiter);
    return tokenize(input, (text) => splitAtAny(text, delimiters).filter((token) => token !== '' || !skip_empty));
  },
  gradient: null,
});

function splitAtSpace(text: string, most: number): string[] {
  const tokens: string[] = [];
  for (const match of text.matchAll(/([^\t-\r ]+)[\t-\r ]*/g)) {
    if (tokens.push(match[1]) === most) return [...tokens, text.slice(match.index + match[0].length)];
  }
  return tokens;
}

function splitAt(text: string, separator: string, most: number): string[] {
  const tokens = text.split(separator);
  return most > 0 && tokens.length > most ? [...tokens.slice(0, most), tokens.slice(most).join(separator)] : tokens;
}

/** An empty separator stands for runs of white space. */
export const StringSplitV2 = defineOp('StringSplitV2', {
  inputs: { input: 'string', sep: 'string' },
  outputs: TOKENS,
  attrs: { maxsplit: attr.int(-1) },
  shapes: ({ input, sep }) => tokenShapes(input, sep),
  compute({ input, sep }, { maxsplit }) {
    if (maxsplit === 0) return tokenize(input, (text) => [text]);
    const [separator] = binariesOf(sep);
    return tokenize(input, (text) => (separator ? splitAt(text, separator, maxsplit) : splitAtSpace(text, maxsplit)));
  },
  gradient: null,
});

/** A negative `pad_width` pads each n-gram as far as it can be and still hold a token. */
export const StringNGrams = defineOp('StringNGrams', {
  inputs: { data: 'string', data_splits: 'Tsplits' },
  outputs: { ngrams: 'string', ngrams_splits: 'Tsplits' },
  attrs: {
    separator: attr.string(),
    ngram_widths: attr.ints(),
    left_pad: attr.string(),
    right_pad: attr.string(),
    pad_width: attr.int(),
    preserve_short_sequences: attr.bool(),
    Tsplits: attr.index('int64'),
  },
  shapes({ data, data_splits }, { ngram_widths }) {
    requireRank(data, 1);
    requireRank(data_splits, 1);
    if (ngram_widths.some((width) => width < 1)) {
      throw invalidArgument(`ngram_widths must be positive, not [${ngram_widths.join(', ')}].`);
    }
    return [[null], data_splits.shape];
  },
  compute({ data, data_splits }, attrs) {
    const tokens = binariesOf(data);
    const splits = readSplits(data_splits, tokens.length, 'data_splits');
    const [glue, left, right] = [attrs.separator, attrs.left_pad, attrs.right_pad].map(textToBinary);
    let joined = 0;
    const ngramsOf = (row: readonly string[], width: number): string[] => {
      const padding = attrs.pad_width < 0 ? width - 1 : Math.min(attrs.pad_width, width - 1);
      const length = Math.max(0, row.length + 2 * padding - width + 1);
      joined += length * width;
      checkListable(joined, 'tokens in n-grams');
      const tokenAt = (position: number): string => (position < 0 ? left : (row[position] ?? right));
      const ngramAt = (start: number): string[] => Array.from({ length: width }, (_, i) => tokenAt(start + i));
      return Array.from({ length }, (_, index) => ngramAt(index - padding).join(glue));
    };
    const rows = splits.slice(1).map((end, index) => {
      const row = tokens.slice(splits[index], end);
      const ngrams = tokens.length === 0 ? [] : attrs.ngram_widths.flatMap((width) => ngramsOf(row, width));
      if (ngrams.length > 0 || row.length === 0 || !attrs.preserve_short_sequences) return ngrams;
      if (attrs.pad_width < 0) throw invalidArgument('to keep a short sequence, pad_width must not be negative.');
      return ngramsOf(row, row.length + 2 * attrs.pad_width);
    });
    return [binaryTensor(rows.flat()), intVectorOf(splitsOf(rows.map((row) => row.length)), attrs.Tsplits)];
  },
  gradient: null,
});
