// Strings as rows of code points.

import { numbersOf, unimplemented } from '@haft/core/internal';
import { attr, defineOp, invalidArgument, type OpDef, productOf, requireRank, sumOf } from '../define/index.js';
import { quote, stringsOf } from '../host/bytes.js';
import { intVectorOf } from '../host/elements.js';
import { readSplits } from '../host/row-splits.js';
import {
  DECODERS,
  ENCODINGS,
  type Encoding,
  encodeCodePoints,
  isCharacter,
  isScalarValue,
  MALFORMED,
} from '../host/unicode.js';

const ERROR_HANDLING = {
  errors: attr.oneOf(['strict', 'replace', 'ignore'], 'replace'),
  replacement_char: attr.int(0xfffd, { min: 0 }),
};

function checkReplacement(codePoint: number): void {
  if (!isScalarValue(codePoint)) throw invalidArgument(`replacement_char ${codePoint} is not a character.`);
}

/** Case and punctuation do not count. */
function encodingNamed(name: string): Encoding {
  const plain = (text: string): string => text.replace(/[-_ ]/g, '').toUpperCase();
  const encoding = ENCODINGS.find((each) => plain(each) === plain(name));
  if (encoding === undefined) throw unimplemented(`it reads ${ENCODINGS.join(', ')}, but not '${name}'.`);
  return encoding;
}

function decodeOp(name: string, hasOffsets: boolean): OpDef {
  return defineOp(name, {
    inputs: { input: 'string' },
    outputs: { row_splits: 'Tsplits', char_values: 'int32', ...(hasOffsets && { char_to_byte_starts: 'int64' }) },
    attrs: {
      input_encoding: attr.string(),
      ...ERROR_HANDLING,
      replace_control_characters: attr.bool(false),
      Tsplits: attr.index('int64'),
    },
    partialShapes({ input }, { replacement_char }) {
      checkReplacement(replacement_char);
      return [[input.shape && sumOf([productOf(input.shape), 1])], [null], [null]];
    },
    compute({ input }, { input_encoding, errors, replacement_char, replace_control_characters, Tsplits }) {
      const decode = DECODERS[encodingNamed(input_encoding)];
      const [splits, codePoints, offsets]: number[][] = [[0], [], []];
      for (const bytes of stringsOf(input)) {
        for (let start = 0; start < bytes.length; ) {
          const [codePoint, length] = decode(bytes, start);
          const isBad = codePoint === MALFORMED || (replace_control_characters && codePoint < 0x20);
          if (isBad && errors === 'strict')
            throw invalidArgument(`${quote(bytes)} has a bad character at byte ${start}.`);
          if (!isBad || errors === 'replace') {
            codePoints.push(isBad ? replacement_char : codePoint);
            offsets.push(start);
          }
          start += length;
        }
        splits.push(codePoints.length);
      }
      return [
        intVectorOf(splits, Tsplits),
        intVectorOf(codePoints, 'int32'),
        ...(hasOffsets ? [intVectorOf(offsets)] : []),
      ];
    },
    gradient: null,
  });
}

export const UnicodeDecode = decodeOp('UnicodeDecode', false);
export const UnicodeDecodeWithOffsets = decodeOp('UnicodeDecodeWithOffsets', true);

export const UnicodeEncode = defineOp('UnicodeEncode', {
  inputs: { input_values: 'int32', input_splits: 'Tsplits' },
  outputs: { output: 'string' },
  attrs: { ...ERROR_HANDLING, output_encoding: attr.oneOf(ENCODINGS), Tsplits: attr.index('int64') },
  shapes({ input_values, input_splits }, { replacement_char }) {
    checkReplacement(replacement_char);
    requireRank(input_values, 1);
    requireRank(input_splits, 1);
    return [[input_splits.shape[0] && input_splits.shape[0] - 1]];
  },
  compute({ input_values, input_splits }, { errors, replacement_char, output_encoding }) {
    const values = numbersOf(input_values);
    const splits = readSplits(input_splits, values.length, 'input_splits');
    const mended = (codePoint: number): number | number[] => {
      if (isCharacter(codePoint)) return codePoint;
      if (errors === 'strict') throw invalidArgument(`${codePoint} is not the code point of a character.`);
      return errors === 'replace' ? replacement_char : [];
    };
    const data = splits
      .slice(1)
      .map((end, row) => encodeCodePoints(values.slice(splits[row], end).flatMap(mended), output_encoding));
    return [{ dtype: 'string', shape: [data.length], data }];
  },
  gradient: null,
});
