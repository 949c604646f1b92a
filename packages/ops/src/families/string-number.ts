// From strings to numbers, by parsing or hashing, and back.

import type { HostTensor } from '@haft/core';
import { decodeNumbers, elementCount, encodeNumbers, isComplex, isFloat } from '@haft/core/internal';
import { attr, defineOp, invalidArgument, NUMBERS, type OpDef, range } from '../define/index.js';
import { wideInt, wideInts } from '../define/wide-attr.js';
import { binariesOf, binaryTensor, quote, stringsOf } from '../host/bytes.js';
import { fingerprint64 } from '../host/farmhash.js';
import { murmur64, sipHash64 } from '../host/hashes.js';
import { formatFloat, formatInteger, justify, type NumberFormat, parseNumber } from '../host/number-text.js';

/** No float has more digits than this. */
const MOST_DIGITS = 4096;

function formatElements(input: HostTensor, format: NumberFormat): string[] {
  const { dtype, shape } = input;
  if (dtype === 'string') return binariesOf(input).map((text) => justify(text, format));
  const numbers = decodeNumbers(input);
  const float = (index: number): string => formatFloat(numbers[index] as number, format);
  return range(elementCount(shape)).map((index) => {
    if (dtype === 'bool') return String(numbers[index] !== 0);
    if (isComplex(dtype)) return `(${float(2 * index)},${float(2 * index + 1)})`;
    return isFloat(dtype) ? float(index) : formatInteger(numbers[index], format);
  });
}

/** Writes numbers as C's printf does, with `fill` as its flag. */
export const AsString = defineOp('AsString', {
  inputs: { input: 'T' },
  outputs: { output: 'string' },
  attrs: {
    T: attr.type([...NUMBERS, 'bool', 'string']),
    precision: attr.int(-1),
    scientific: attr.bool(false),
    shortest: attr.bool(false),
    width: attr.int(-1),
    fill: attr.oneOf(['', ' ', '+', '-', '0', '#'], ''),
  },
  partialShapes({ input }, { T, precision, scientific, shortest, width }) {
    if (scientific && shortest) throw invalidArgument('it cannot be both scientific and shortest.');
    if (!isFloat(T) && !isComplex(T) && (scientific || shortest || precision >= 0)) {
      throw invalidArgument(`precision, scientific and shortest apply to floats, not to ${T}.`);
    }
    if (Math.max(precision, width) > MOST_DIGITS) {
      throw invalidArgument(`precision and width are at most ${MOST_DIGITS}, not ${precision} and ${width}.`);
    }
    return [input.shape];
  },
  compute({ input }, { precision, scientific, shortest, width, fill }) {
    const notation = shortest ? 'shortest' : scientific ? 'scientific' : 'fixed';
    return [binaryTensor(formatElements(input, { notation, precision, width, flag: fill }), input.shape)];
  },
  gradient: null,
});

export const StringToNumber = defineOp('StringToNumber', {
  inputs: { string_tensor: 'string' },
  outputs: { output: 'out_type' },
  attrs: { out_type: attr.type(['float32', 'float64', 'int32', 'int64', 'uint32', 'uint64'], 'float32') },
  shapes: ({ string_tensor }) => [string_tensor.shape],
  compute({ string_tensor }, { out_type }) {
    const numbers = stringsOf(string_tensor).map((bytes) => {
      const number = parseNumber(bytes, out_type);
      if (number === undefined) throw invalidArgument(`${quote(bytes)} is not a valid ${out_type}.`);
      return number;
    });
    return [encodeNumbers(numbers, out_type, string_tensor.shape)];
  },
  gradient: null,
});

function toBuckets(input: HostTensor, count: bigint, hash: (bytes: Uint8Array) => bigint): HostTensor {
  const buckets = stringsOf(input).map((bytes) => hash(bytes) % count);
  return encodeNumbers(buckets, 'int64', input.shape);
}

function bucketOp(name: string, input: string, hash: (bytes: Uint8Array) => bigint): OpDef {
  return defineOp(name, {
    inputs: { [input]: 'string' },
    outputs: { output: 'int64' },
    attrs: { num_buckets: wideInt(1n) },
    shapes: (inputs) => [inputs[input].shape],
    compute: (inputs, { num_buckets }) => [toBuckets(inputs[input], num_buckets, hash)],
    gradient: null,
  });
}

export const StringToHashBucketFast = bucketOp('StringToHashBucketFast', 'input', fingerprint64);
export const StringToHashBucket = bucketOp('StringToHashBucket', 'string_tensor', murmur64);

export const StringToHashBucketStrong = defineOp('StringToHashBucketStrong', {
  inputs: { input: 'string' },
  outputs: { output: 'int64' },
  attrs: { num_buckets: wideInt(1n), key: wideInts() },
  partialShapes({ input }, { key }) {
    if (key.length !== 2) throw invalidArgument(`key must have 2 elements, not ${key.length}.`);
    return [input.shape];
  },
  compute: ({ input }, { num_buckets, key }) => [toBuckets(input, num_buckets, (bytes) => sipHash64(bytes, key))],
  gradient: null,
});
