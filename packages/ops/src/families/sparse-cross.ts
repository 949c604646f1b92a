// Feature crosses: for each example, every way to pick one value from each column, joined or hashed.

import type { DType, HostTensor } from '@haft/core';
import { bytesOf, numbersOf } from '@haft/core/internal';
import {
  attr,
  type Dim,
  defineOp,
  invalidArgument,
  mergeDim,
  mergeDims,
  type Named,
  type Operand,
  type OutputShape,
  range,
  requireRank,
} from '../define/index.js';
import { wideInt } from '../define/wide-attr.js';
import { binariesOf, binaryTensor, toBinary } from '../host/bytes.js';
import { checkListable, fromStored, sparseRows } from '../host/elements.js';
import { fingerprint64 } from '../host/farmhash.js';
import { combineFingerprints, sipHash64 } from '../host/hashes.js';
import { wrap } from '../host/uint64.js';
import { readIndices, sparseSizes } from './sparse.js';

const FEATURES: readonly DType[] = ['int64', 'string'];
const COLUMNS = {
  indices: { type: 'int64', count: 'N' },
  values: { types: 'sparse_types' },
  shapes: { type: 'int64', count: 'N' },
  dense_inputs: { types: 'dense_types' },
} as const;
const COLUMN_ATTRS = { N: attr.count(0), sparse_types: attr.types(FEATURES), dense_types: attr.types(FEATURES) };
const LARGEST_INT64 = 2n ** 63n - 1n;

type Columns<T> = Named<typeof COLUMNS, T>;
type Value = bigint | Uint8Array;

function crossShapes({ indices, values, shapes, dense_inputs }: Columns<Operand>): OutputShape[] {
  mergeDim(indices.length, values.length, 'the numbers of indices and of values');
  if (indices.length + dense_inputs.length === 0) throw invalidArgument('it needs at least one column.');
  for (const [part, each] of indices.entries()) {
    mergeDim(sparseSizes(each, values[part], shapes[part])[1], 2, 'the ranks of a column and of a matrix');
  }
  for (const dense of dense_inputs) requireRank(dense, 2);
  return [[null, 2], [null], [2]];
}

/** For each column, the features of each example. Sparse columns come first. */
function readColumns<T>(columns: Columns<HostTensor>, feature: (value: Value, isDense: boolean) => T): T[][][] {
  const { indices, values, shapes, dense_inputs } = columns;
  const sizes = [...shapes.map((shape) => numbersOf(shape)[0]), ...dense_inputs.map(({ shape }) => shape[0])];
  const batch = sizes.reduce<Dim>((merged, size) => mergeDim(merged, size, 'the batch sizes'), null) as number;
  if (batch < 0) throw invalidArgument(`the batch size must not be negative, but is ${batch}.`);
  checkListable(batch * sizes.length, 'lists of features');
  const grouped = ({ data }: HostTensor, isDense: boolean, rowOf: (position: number) => number): T[][] => {
    const rows = range(batch).map((): T[] => []);
    for (let i = 0; i < data.length; i++) rows[rowOf(i)].push(feature(data[i] as Value, isDense));
    return rows;
  };
  const sparse = indices.map((each, part) => {
    const places = readIndices(each, [batch]);
    return grouped(values[part], false, (position) => places[position][0]);
  });
  return [
    ...sparse,
    ...dense_inputs.map((dense) => grouped(dense, true, (position) => Math.floor(position / dense.shape[1]))),
  ];
}

/** How many crosses each example has, and all of them. The last column varies fastest. */
function cross<T>(columns: readonly T[][][], combine: (earlier: T, next: T) => T): [lengths: number[], crosses: T[]] {
  const lengths = columns[0].map((_, row) => columns.reduce((count, each) => count * each[row].length, 1));
  checkListable(
    lengths.reduce((total, length) => total + length, 0),
    'crosses',
  );
  const extend = (crosses: T[], features: T[]): T[] =>
    crosses.flatMap((earlier) => features.map((next) => combine(earlier, next)));
  return [
    lengths,
    lengths.flatMap((length, row) => (length === 0 ? [] : columns.map((each) => each[row]).reduce(extend))),
  ];
}

function joined(inputs: Columns<HostTensor>, separator: string): HostTensor[] {
  const columns = readColumns(inputs, (value) => (typeof value === 'bigint' ? String(value) : toBinary(value)));
  const [lengths, crosses] = cross(columns, (earlier, next) => earlier + separator + next);
  return sparseRows(lengths, binaryTensor(crosses));
}

function hashed(columns: readonly bigint[][][], buckets: bigint): HostTensor[] {
  const [lengths, crosses] = cross(columns, combineFingerprints);
  const bucketed = crosses.map((hash) => hash % (buckets > 0n ? buckets : LARGEST_INT64));
  return sparseRows(lengths, fromStored(bucketed, 'int64'));
}

export const SparseCross = defineOp('SparseCross', {
  inputs: COLUMNS,
  outputs: { output_indices: 'int64', output_values: 'out_type', output_shape: 'int64' },
  attrs: {
    ...COLUMN_ATTRS,
    hashed_output: attr.bool(),
    num_buckets: wideInt(0n),
    hash_key: wideInt(),
    out_type: attr.type(FEATURES),
    internal_type: attr.type(FEATURES),
  },
  shapes(inputs, { hashed_output, out_type }) {
    if (hashed_output === (out_type === 'int64')) return crossShapes(inputs);
    throw invalidArgument(`out_type cannot be ${out_type} when hashed_output is ${hashed_output}.`);
  },
  compute(inputs, { hashed_output, num_buckets, hash_key }) {
    if (!hashed_output) return joined(inputs, '_X_');
    const columns = readColumns(inputs, (value) => (typeof value === 'bigint' ? wrap(value) : fingerprint64(value)));
    return hashed([columns[0].map(() => [wrap(hash_key)]), ...columns], num_buckets);
  },
  gradient: null,
});

export const SparseCrossV2 = defineOp('SparseCrossV2', {
  inputs: { ...COLUMNS, sep: 'string' },
  outputs: { output_indices: 'int64', output_values: 'string', output_shape: 'int64' },
  attrs: COLUMN_ATTRS,
  shapes(inputs) {
    requireRank(inputs.sep, 0);
    return crossShapes(inputs);
  },
  compute: (inputs) => joined(inputs, binariesOf(inputs.sep)[0]),
  gradient: null,
});

export const SparseCrossHashed = defineOp('SparseCrossHashed', {
  inputs: { ...COLUMNS, num_buckets: 'int64', strong_hash: 'bool', salt: 'int64' },
  outputs: { output_indices: 'int64', output_values: 'int64', output_shape: 'int64' },
  attrs: COLUMN_ATTRS,
  shapes(inputs) {
    requireRank(inputs.num_buckets, 0);
    requireRank(inputs.strong_hash, 0);
    mergeDims(inputs.salt.shape, [2], 'the shapes of salt and of a pair');
    return crossShapes(inputs);
  },
  compute(inputs) {
    const [isStrong, salt] = [inputs.strong_hash.data[0] === 1, [...(inputs.salt.data as BigInt64Array)]];
    const hash = (bytes: Uint8Array): bigint => (isStrong ? sipHash64(bytes, salt) : fingerprint64(bytes));
    const columns = readColumns(inputs, (value, isDense) => {
      if (typeof value !== 'bigint') return hash(value);
      // TensorFlow hashes only the low half of an integer, or leaves it as it is, and trained models depend on that.
      return isDense && !isStrong ? wrap(value) : hash(bytesOf(BigInt64Array.of(value)).subarray(0, 4));
    });
    return hashed(columns, inputs.num_buckets.data[0] as bigint);
  },
  gradient: null,
});
