// Reads the `tf.train.Example` protocol buffer, which may come from anywhere.

import type { DType } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { toBinary } from './bytes.js';
import type { Stored } from './elements.js';
import { libraries } from './libraries.js';

type Reader = InstanceType<ReturnType<typeof libraries.wire>['BinaryReader']>;

export interface Feature {
  readonly dtype: DType;
  readonly values: readonly Stored[];
}

const [VARINT, DELIMITED, FIXED32] = [0, 2, 5];
/** By field number in `Feature`. */
const LIST_DTYPES: readonly (DType | undefined)[] = [undefined, 'string', 'float32', 'int64'];

/** `visit` reads a field and returns true, or leaves it to be skipped. */
function readFields(bytes: Uint8Array, visit: (field: number, wireType: number, reader: Reader) => boolean): void {
  const reader = new (libraries.wire().BinaryReader)(bytes);
  while (reader.pos < reader.len) {
    const [field, wireType] = reader.tag();
    if (!visit(field, wireType, reader)) reader.skip(wireType, field);
  }
}

function readMessages(bytes: Uint8Array, visit: (field: number, message: Uint8Array) => void): void {
  readFields(bytes, (field, wireType, reader) => {
    if (wireType === DELIMITED) visit(field, reader.bytes());
    return wireType === DELIMITED;
  });
}

function readList(bytes: Uint8Array, dtype: DType): Stored[] {
  const values: Stored[] = [];
  const number = (reader: Reader): Stored => (dtype === 'float32' ? reader.float() : BigInt(reader.int64()));
  readFields(bytes, (field, wireType, reader) => {
    if (field !== 1) return false;
    if (dtype === 'string' && wireType === DELIMITED) {
      values.push(reader.bytes());
    } else if (wireType === DELIMITED) {
      const packed = new (libraries.wire().BinaryReader)(reader.bytes());
      while (packed.pos < packed.len) values.push(number(packed));
    } else if (dtype !== 'string' && wireType === (dtype === 'float32' ? FIXED32 : VARINT)) {
      values.push(number(reader));
    } else {
      throw new Error(`a ${dtype} value has wire type ${wireType}`);
    }
    return true;
  });
  return values;
}

function readFeature(bytes: Uint8Array): Feature | undefined {
  let feature: Feature | undefined;
  readMessages(bytes, (field, list) => {
    const dtype = LIST_DTYPES[field];
    if (dtype !== undefined) feature = { dtype, values: readList(list, dtype) };
  });
  return feature;
}

/**
 * The features whose keys, as binary strings, are `wanted`. Where a key repeats, as in examples that were concatenated,
 * the last one counts. A feature that holds no list is as good as absent. `label` names the example in messages.
 */
export function readExample(bytes: Uint8Array, wanted: ReadonlySet<string>, label: string): Map<string, Feature> {
  const features = new Map<string, Feature>();
  const readEntry = (entry: Uint8Array): void => {
    const parts: Uint8Array[] = [];
    readMessages(entry, (field, part) => {
      if (field <= 2) parts[field] = part;
    });
    const key = parts[1] ? toBinary(parts[1]) : '';
    const feature = wanted.has(key) && parts[2] && readFeature(parts[2]);
    if (feature) features.set(key, feature);
  };
  try {
    readMessages(
      bytes,
      (outer, map) => outer === 1 && readMessages(map, (field, entry) => field === 1 && readEntry(entry)),
    );
  } catch (error) {
    throw invalidArgument(`${label} is not a serialized Example: ${(error as Error).message}.`);
  }
  return features;
}
