// Parsing serialized `tf.train.Example`s into dense, sparse and ragged tensors.

import type { Dims, DType, HostTensor, PartialShape, Shape } from '@haft/core';
import { allocateHost, elementCount, formatShape, isFullyKnown, sameShape } from '@haft/core/internal';
import {
  type Args,
  attr,
  defineOp,
  INDICES,
  invalidArgument,
  mergeDim,
  type OutputShape,
  range,
  requireRank,
} from '../define/index.js';
import { binariesOf, fromBinary, quote, stringsOf, textToBinary } from '../host/bytes.js';
import { fromStored, intVectorOf, type Stored, sparseRows, splitsOf, storedIn } from '../host/elements.js';
import { type Feature, readExample } from '../host/example.js';

const FEATURE_DTYPES: readonly DType[] = ['float32', 'int64', 'string'];
const FEATURE_ATTRS = {
  sparse_types: attr.types(FEATURE_DTYPES),
  Tdense: attr.types(FEATURE_DTYPES),
  dense_shapes: attr.shapes(),
};

interface FeatureAttrs {
  readonly sparse_types: readonly DType[];
  readonly Tdense: readonly DType[];
  readonly dense_shapes: readonly PartialShape[];
  readonly ragged_value_types?: readonly DType[];
  readonly ragged_split_types?: readonly DType[];
}

/** Binary strings. */
interface Keys {
  readonly sparse: readonly string[];
  readonly dense: readonly string[];
  readonly ragged?: readonly string[];
}

function featureOutputs(count: string): Args {
  return {
    sparse_indices: { type: 'int64', count },
    sparse_values: { types: 'sparse_types' },
    sparse_shapes: { type: 'int64', count },
    dense_values: { types: 'Tdense' },
  };
}

/** `batch` is the shape of `serialized`. */
function featureShapes(batch: Dims, sparseCount: number, attrs: FeatureAttrs): OutputShape[] {
  const { sparse_types, dense_shapes, ragged_value_types = [], ragged_split_types = [] } = attrs;
  mergeDim(sparseCount, sparse_types.length, 'the numbers of sparse features and of sparse_types');
  mergeDim(attrs.Tdense.length, dense_shapes.length, 'the numbers of dense_defaults and of dense_shapes');
  mergeDim(ragged_value_types.length, ragged_split_types.length, 'the numbers of ragged value and split types');
  const dense = dense_shapes.map((shape) => {
    if (shape !== null && isFullyKnown(shape.slice(1))) return [...batch, ...shape];
    throw invalidArgument(`a dense shape must be known but for its first size, unlike ${formatShape(shape)}.`);
  });
  const rank = batch.length + 1;
  const sparse = [[null, rank], [null], [rank]].flatMap((shape) => sparse_types.map(() => shape));
  return [...sparse, ...dense, ...[...ragged_value_types, ...ragged_split_types].map(() => [null])];
}

/** The wanted features of some examples. */
class Batch {
  readonly #shape: Shape;
  readonly #names: readonly Uint8Array[];
  readonly #examples: readonly ReadonlyMap<string, Feature>[];

  constructor(serialized: HostTensor, names: HostTensor | undefined, keys: readonly string[]) {
    this.#shape = serialized.shape;
    this.#names = names ? stringsOf(names) : [];
    if (this.#names.length > 0)
      mergeDim(this.#names.length, serialized.data.length, 'the numbers of names and examples');
    const wanted = new Set(keys);
    this.#examples = stringsOf(serialized).map((bytes, index) => readExample(bytes, wanted, this.#label(index)));
  }

  /** How many values each example has, and all the values. */
  ragged(key: string, dtype: DType): [lengths: number[], values: HostTensor] {
    const rows = this.#rows(key, dtype).map((row) => row ?? []);
    return [rows.map((row) => row.length), fromStored(rows.flat(), dtype)];
  }

  sparse(key: string, dtype: DType): HostTensor[] {
    const [lengths, values] = this.ragged(key, dtype);
    if (this.#shape.length === 1) return sparseRows(lengths, values);
    return [{ ...intVectorOf(range(lengths[0])), shape: [lengths[0], 1] }, values, intVectorOf(lengths)];
  }

  /** An empty `fallback` makes the feature required. */
  fixed(key: string, shape: Shape, fallback: HostTensor): HostTensor {
    const size = elementCount(shape);
    if (fallback.data.length > 0 && !sameShape(fallback.shape, shape)) {
      const shapes = `${formatShape(shape)}, not ${formatShape(fallback.shape)}`;
      throw invalidArgument(`the default of feature ${quote(fromBinary(key))} must have shape ${shapes}.`);
    }
    const rows = this.#rows(key, fallback.dtype).map((row, index) => {
      if (row === undefined && fallback.data.length === 0) throw this.#problem(key, index, 'is required, but missing');
      if (row === undefined || row.length === size) return row ?? fallback.data;
      throw this.#problem(key, index, `has ${row.length} values, which do not fill the shape ${formatShape(shape)}`);
    });
    return this.#stack(rows, shape, fallback);
  }

  /** Any number of slices of shape `slice` for each example, padded to the most that one has. */
  padded(key: string, slice: Shape, padding: HostTensor): HostTensor {
    mergeDim(padding.data.length, 1, `the number of values that pad feature ${quote(fromBinary(key))} and 1`);
    const size = elementCount(slice);
    const rows = this.#rows(key, padding.dtype).map((row = [], index) => {
      if (row.length === 0 || row.length % size === 0) return row;
      throw this.#problem(key, index, `has ${row.length} values, which is no multiple of ${size}`);
    });
    const longest = rows.reduce((most, row) => Math.max(most, row.length), 0);
    return this.#stack(rows, [longest && longest / size, ...slice], padding);
  }

  #stack(rows: readonly ArrayLike<Stored>[], shape: Shape, padding: HostTensor): HostTensor {
    const result = allocateHost({ dtype: padding.dtype, shape: [...this.#shape, ...shape] });
    const [target, size] = [storedIn(result), elementCount(shape)];
    for (const [index, row] of rows.entries()) {
      for (let i = 0; i < size; i++) target[index * size + i] = i < row.length ? row[i] : padding.data[0];
    }
    return result;
  }

  #rows(key: string, dtype: DType): (readonly Stored[] | undefined)[] {
    return this.#examples.map((example, index) => {
      const feature = example.get(key);
      if (feature === undefined || feature.dtype === dtype) return feature?.values;
      throw this.#problem(key, index, `holds ${feature.dtype}, not ${dtype}`);
    });
  }

  #label(index: number): string {
    return `example ${this.#names.length > 0 ? quote(this.#names[index]) : index}`;
  }

  #problem(key: string, index: number, problem: string): Error {
    return invalidArgument(`feature ${quote(fromBinary(key))} of ${this.#label(index)} ${problem}.`);
  }
}

interface Examples {
  readonly serialized: HostTensor;
  readonly names?: HostTensor;
  readonly dense_defaults: readonly HostTensor[];
}

function parse({ serialized, names, dense_defaults }: Examples, keys: Keys, attrs: FeatureAttrs): HostTensor[] {
  const { sparse_types, dense_shapes, ragged_value_types = [], ragged_split_types = [] } = attrs;
  const { ragged: raggedKeys = [] } = keys;
  mergeDim(keys.sparse.length, sparse_types.length, 'the numbers of sparse keys and types');
  mergeDim(keys.dense.length, dense_defaults.length, 'the numbers of dense keys and defaults');
  mergeDim(raggedKeys.length, ragged_value_types.length, 'the numbers of ragged keys and types');
  const batch = new Batch(serialized, names, [...keys.sparse, ...keys.dense, ...raggedKeys]);
  const sparse = keys.sparse.map((key, index) => batch.sparse(key, sparse_types[index]));
  const dense = keys.dense.map((key, index) => {
    const [shape, fallback] = [dense_shapes[index] as Dims, dense_defaults[index]];
    return isFullyKnown(shape)
      ? batch.fixed(key, shape, fallback)
      : batch.padded(key, shape.slice(1) as Shape, fallback);
  });
  const ragged = raggedKeys.map((key, index) => batch.ragged(key, ragged_value_types[index]));
  // A single example's ragged feature is a plain vector, which has no splits.
  const splits = (lengths: readonly number[]): number[] => (serialized.shape.length === 0 ? [] : splitsOf(lengths));
  return [
    ...range(3).flatMap((part) => sparse.map((parts) => parts[part])),
    ...dense,
    ...ragged.map(([, values]) => values),
    ...ragged.map(([lengths], index) => intVectorOf(splits(lengths), ragged_split_types[index])),
  ];
}

export const ParseExample = defineOp('ParseExample', {
  inputs: {
    serialized: 'string',
    names: 'string',
    sparse_keys: { type: 'string', count: 'Nsparse' },
    dense_keys: { type: 'string', count: 'Ndense' },
    dense_defaults: { types: 'Tdense' },
  },
  outputs: featureOutputs('Nsparse'),
  attrs: { Nsparse: attr.count(0), Ndense: attr.count(0), ...FEATURE_ATTRS },
  partialShapes({ serialized, sparse_keys, dense_keys }, attrs) {
    requireRank(serialized, 1);
    for (const key of [...sparse_keys, ...dense_keys]) requireRank(key, 0);
    return featureShapes(serialized.shape ?? [null], attrs.Nsparse, attrs);
  },
  compute: (inputs, attrs) =>
    parse(
      inputs,
      { sparse: inputs.sparse_keys.flatMap(binariesOf), dense: inputs.dense_keys.flatMap(binariesOf) },
      attrs,
    ),
  gradient: null,
});

/** `serialized` is a vector, or a scalar, whose features then have no batch axis. */
export const ParseExampleV2 = defineOp('ParseExampleV2', {
  inputs: {
    serialized: 'string',
    names: 'string',
    sparse_keys: 'string',
    dense_keys: 'string',
    ragged_keys: 'string',
    dense_defaults: { types: 'Tdense' },
  },
  outputs: {
    ...featureOutputs('num_sparse'),
    ragged_values: { types: 'ragged_value_types' },
    ragged_row_splits: { types: 'ragged_split_types' },
  },
  attrs: {
    num_sparse: attr.count(0),
    ...FEATURE_ATTRS,
    ragged_value_types: attr.types(FEATURE_DTYPES),
    ragged_split_types: attr.types(INDICES),
  },
  shapes({ serialized }, attrs) {
    if (serialized.shape.length > 1) requireRank(serialized, 1);
    return featureShapes(serialized.shape, attrs.num_sparse, attrs);
  },
  compute(inputs, attrs) {
    const [sparse, dense, ragged] = [inputs.sparse_keys, inputs.dense_keys, inputs.ragged_keys].map(binariesOf);
    return parse(inputs, { sparse, dense, ragged }, attrs);
  },
  gradient: null,
});

export const ParseSingleExample = defineOp('ParseSingleExample', {
  inputs: { serialized: 'string', dense_defaults: { types: 'Tdense' } },
  outputs: featureOutputs('num_sparse'),
  attrs: { num_sparse: attr.count(0), sparse_keys: attr.strings(), dense_keys: attr.strings(), ...FEATURE_ATTRS },
  partialShapes({ serialized }, attrs) {
    requireRank(serialized, 0);
    return featureShapes([], attrs.num_sparse, attrs);
  },
  compute: (inputs, attrs) =>
    parse(inputs, { sparse: attrs.sparse_keys.map(textToBinary), dense: attrs.dense_keys.map(textToBinary) }, attrs),
  gradient: null,
});
