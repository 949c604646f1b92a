// The functions that make a table and fill it when a model is loaded.

import type { DType } from '@haft/core';
import { formatType, unimplemented } from '@haft/core/internal';
import type { BoundFunction } from './bound-function.js';
import type { CapturedTable } from './captures.js';
import { type AttrProtos, attrProto } from './nodes.js';
import { buildFunction } from './rewrite.js';

const NUMBERS: readonly DType[] = ['int32', 'int64', 'float32', 'float64'];

/** For each dtype of keys, those of the values that TensorFlow has kernels for. */
const MUTABLE: Partial<Record<DType, readonly DType[]>> = {
  string: [...NUMBERS, 'bool'],
  int64: [...NUMBERS, 'string'],
  int32: ['int32', 'float32', 'float64'],
};

function fits(kernels: typeof MUTABLE, { keys, values }: CapturedTable): boolean {
  return kernels[keys.value.dtype]?.includes(values.value.dtype) === true;
}

/** A table that cannot change may also map any of these keys to strings. */
function fitsFixed(table: CapturedTable): boolean {
  return fits(MUTABLE, table) || fits({ string: ['string'], int32: ['string'] }, table);
}

/** The op that makes a table. `mayChange` says whether any exported function inserts or removes keys. */
export function tableOp(table: CapturedTable, name: string, mayChange: boolean): { op: string; attrs: AttrProtos } {
  const [keys, values] = [table.keys.value, table.values.value];
  const value = { dtype: values.dtype, shape: values.shape.slice(1) };
  const attrs = {
    key_dtype: attrProto('type', keys.dtype),
    value_dtype: attrProto('type', value.dtype),
    shared_name: attrProto('string', name),
  };
  const isScalar = value.shape.length === 0;
  if (isScalar && table.isMutable && fits(MUTABLE, table)) return { op: 'MutableHashTableV2', attrs };
  if (isScalar && !(table.isMutable && mayChange) && fitsFixed(table)) return { op: 'HashTableV2', attrs };
  if (value.shape.length === 1 && fits(MUTABLE, table)) {
    return { op: 'MutableHashTableOfTensorsV2', attrs: { ...attrs, value_shape: attrProto('shape', value.shape) } };
  }
  const kind = isScalar && fitsFixed(table) ? 'MutableHashTableV2' : 'lookup table';
  throw unimplemented(
    `TensorFlow has no ${kind} from ${keys.dtype} to ${formatType(value)}. ` +
      'It has them from int64 to scalars and vectors of int32, int64, float32, float64 and string.',
  );
}

/** TensorFlow's loaders expect an initializer to have a result. */
export function tableInitializer(table: CapturedTable, name: string): BoundFunction {
  const captures = [table, table.keys, table.values];
  const specs = captures.map((capture) => capture.spec);
  const fn = buildFunction(`fill_${name}`, specs, (g, args) => {
    g.ops('LookupTableImportV2', args);
    return [g.size(1)];
  });
  return { fn, inputs: [], outputs: [{ ...fn.outputs[0], name: 'done' }], captures };
}
