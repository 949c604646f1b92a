// Decoding strings as raw numbers, base64 or CSV.

import type { DType, HostTensor } from '@haft/core';
import { allocateHost, bytesOf, dtypeSize, type NumericData, realDType } from '@haft/core/internal';
import { attr, defineOp, INEXACT, invalidArgument, SIGNED } from '../define/index.js';
import {
  binariesOf,
  binaryTensor,
  fromBinary,
  mapStrings,
  quote,
  stringsOf,
  textToBinary,
  toBinary,
} from '../host/bytes.js';
import { splitRecord } from '../host/csv.js';
import { fromStored, type Stored } from '../host/elements.js';
import { parseNumber } from '../host/number-text.js';

/** The strings must have one length. Their numbers lie along a new last axis. */
export const DecodeRaw = defineOp('DecodeRaw', {
  inputs: { bytes: 'string' },
  outputs: { output: 'out_type' },
  attrs: { out_type: attr.type([...INEXACT, ...SIGNED, 'uint8', 'uint16', 'bool']), little_endian: attr.bool(true) },
  shapes: ({ bytes }) => [[...bytes.shape, null]],
  compute({ bytes }, { out_type, little_endian }) {
    const strings = stringsOf(bytes);
    const [length, size] = [strings[0]?.length ?? 0, dtypeSize(out_type)];
    const other = strings.find((string) => string.length !== length);
    if (other) throw invalidArgument(`the strings must have one length, but have ${length} and ${other.length} bytes.`);
    if (length % size !== 0) throw invalidArgument(`${length} bytes are no whole number of ${out_type} values.`);
    const result = allocateHost({ dtype: out_type, shape: [...bytes.shape, length / size] });
    const target = bytesOf(result.data as NumericData);
    for (const [index, string] of strings.entries()) {
      target.set(out_type === 'bool' ? string.map(Math.sign) : string, index * length);
    }
    const word = dtypeSize(realDType(out_type));
    for (let start = 0; !little_endian && start < target.length; start += word)
      target.subarray(start, start + word).reverse();
    return [result];
  },
  gradient: null,
});

/** In the alphabet that is safe in URLs. */
export const EncodeBase64 = defineOp('EncodeBase64', {
  inputs: { input: 'string' },
  outputs: { output: 'string' },
  attrs: { pad: attr.bool(false) },
  shapes: ({ input }) => [input.shape],
  compute({ input }, { pad }) {
    const padded = binariesOf(input).map((binary) => btoa(binary).replaceAll('+', '-').replaceAll('/', '_'));
    return [binaryTensor(pad ? padded : padded.map((text) => text.replaceAll('=', '')), input.shape)];
  },
  gradient: null,
});

function decodeBase64(bytes: Uint8Array): Uint8Array {
  const text = toBinary(bytes);
  const digits = text.length % 4 === 0 ? text.replace(/==?$/, '') : text;
  if (digits.length % 4 === 1 || /[^\w-]/.test(digits)) {
    throw invalidArgument(`${quote(bytes)} is not base64 in the alphabet for URLs, which has - and _ for + and /.`);
  }
  return fromBinary(atob(digits.replaceAll('-', '+').replaceAll('_', '/')));
}

export const DecodeBase64 = defineOp('DecodeBase64', {
  inputs: { input: 'string' },
  outputs: { output: 'string' },
  attrs: {},
  shapes: ({ input }) => [input.shape],
  compute: ({ input }) => [mapStrings(input, decodeBase64)],
  gradient: null,
});

function fieldValue(field: string | undefined, fallback: HostTensor, place: () => string): Stored {
  if (field === undefined) {
    if (fallback.data.length === 0) throw invalidArgument(`${place()} is required, but missing.`);
    return fallback.data[0];
  }
  const bytes = fromBinary(field);
  const value = fallback.dtype === 'string' ? bytes : parseNumber(bytes, fallback.dtype);
  if (value === undefined) throw invalidArgument(`${place()} is not a valid ${fallback.dtype}: ${quote(bytes)}.`);
  return fallback.dtype === 'int32' ? Number(value) : value;
}

const FIELD_DTYPES: readonly DType[] = ['float32', 'float64', 'int32', 'int64', 'string'];

/** A tensor for each column. An empty default makes its column required. */
export const DecodeCSV = defineOp('DecodeCSV', {
  inputs: { records: 'string', record_defaults: { types: 'OUT_TYPE' } },
  outputs: { output: { types: 'OUT_TYPE' } },
  attrs: {
    OUT_TYPE: attr.types(FIELD_DTYPES),
    field_delim: attr.string(','),
    use_quote_delim: attr.bool(true),
    na_value: attr.string(''),
    select_cols: attr.ints([]),
  },
  shapes({ records, record_defaults }, { field_delim, select_cols }) {
    if (textToBinary(field_delim).length !== 1)
      throw invalidArgument(`field_delim must be one byte, not '${field_delim}'.`);
    const isRising = select_cols.every((column, index) => column > (select_cols[index - 1] ?? -1));
    if (!isRising || (select_cols.length > 0 && select_cols.length !== record_defaults.length)) {
      throw invalidArgument(
        `select_cols must list a column for each default, in order, unlike [${select_cols.join(', ')}].`,
      );
    }
    const long = record_defaults.find(({ shape }) => shape.length > 1 || (shape[0] ?? 0) > 1);
    if (long) throw invalidArgument(`${long.name} must hold at most one value.`);
    return record_defaults.map(() => records.shape);
  },
  compute({ records, record_defaults }, { field_delim, use_quote_delim, na_value, select_cols }) {
    const absent = textToBinary(na_value);
    const rows = binariesOf(records).map((line, index) => {
      const all = splitRecord(line, field_delim, use_quote_delim, (select_cols.at(-1) ?? Infinity) + 1);
      const fields = select_cols.length > 0 ? select_cols.flatMap((column) => all[column] ?? []) : all;
      if (fields.length !== record_defaults.length) {
        throw invalidArgument(`record ${index} has ${fields.length} fields, not ${record_defaults.length}.`);
      }
      return fields.map((field) => (field === '' || field === absent ? undefined : field));
    });
    return record_defaults.map((fallback, column) => {
      const values = rows.map((row, index) =>
        fieldValue(row[column], fallback, () => `field ${column} of record ${index}`),
      );
      return fromStored(values, fallback.dtype, records.shape);
    });
  },
  gradient: null,
});
