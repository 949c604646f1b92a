// Lookup tables. Each op that makes a table makes a new one every time that it runs.

import type { DType, HostTensor, ImmediateExecutionTensorHandle, PartialShape } from '@haft/core';
import { formatShape, hostScalar, isFullyKnown } from '@haft/core/internal';
import {
  type AttrSpec,
  type AttrSpecs,
  attr,
  DATA,
  defineOp,
  INTEGERS,
  invalidArgument,
  mergeDims,
  type OpDef,
  requireRank,
  type Steps,
} from '../define/index.js';
import { TableResource } from '../host/lookup-table.js';

const KEYS: readonly DType[] = ['string', ...INTEGERS];
const VALUES = DATA.filter((dtype) => !dtype.startsWith('complex'));
const NAMING = { container: attr.string(''), shared_name: attr.string(''), use_node_name_sharing: attr.bool(false) };
const OF_TENSORS = { value_shape: attr.shape([]) };

/** The table that a `resource` handle stands for. */
export function tableOf(handle: ImmediateExecutionTensorHandle): TableResource {
  if (handle.payload instanceof TableResource) return handle.payload;
  throw invalidArgument('the resource is not a lookup table.');
}

function tableOp(name: string, isMutable: boolean, others: AttrSpecs): OpDef {
  const attrs: { key_dtype: AttrSpec<DType>; value_dtype: AttrSpec<DType> } = {
    ...others,
    key_dtype: attr.type(KEYS),
    value_dtype: attr.type(VALUES),
  };
  const valueShape = (given: object): readonly number[] => {
    const { value_shape: shape = [] } = given as { value_shape?: PartialShape };
    if (isFullyKnown(shape)) return shape;
    throw invalidArgument(`value_shape must be fully known, not ${formatShape(shape)}.`);
  };
  return defineOp(name, {
    inputs: {},
    outputs: { table_handle: 'resource' },
    attrs,
    isStateful: true,
    shapes: (_, given) => [{ shape: [], content: { dtype: given.value_dtype, shape: valueShape(given) } }],
    run(host, _, given) {
      const table = new TableResource(
        given.key_dtype,
        { dtype: given.value_dtype, shape: valueShape(given) },
        isMutable,
      );
      return [host.wrap('resource', table, table.value)];
    },
    gradient: null,
  });
}

export const HashTableV2 = tableOp('HashTableV2', false, NAMING);
export const MutableHashTableV2 = tableOp('MutableHashTableV2', true, NAMING);
export const MutableHashTableOfTensorsV2 = tableOp('MutableHashTableOfTensorsV2', true, { ...NAMING, ...OF_TENSORS });
export const AnonymousHashTable = tableOp('AnonymousHashTable', false, {});
export const AnonymousMutableHashTable = tableOp('AnonymousMutableHashTable', true, {});
export const AnonymousMutableHashTableOfTensors = tableOp('AnonymousMutableHashTableOfTensors', true, OF_TENSORS);

export const LookupTableFindV2 = defineOp('LookupTableFindV2', {
  inputs: { table_handle: 'resource', keys: 'Tin', default_value: 'Tout' },
  outputs: { values: 'Tout' },
  attrs: { Tin: attr.type(KEYS), Tout: attr.type(VALUES) },
  isStateful: true,
  shapes({ table_handle, keys, default_value }) {
    // A scalar default can stand only for a scalar value.
    const valueShape = table_handle.content?.shape ?? (default_value.shape.length === 0 ? [] : null);
    return [valueShape && [...keys.shape, ...valueShape]];
  },
  *run(host, { table_handle, keys, default_value }) {
    return [host.context.createHandle(tableOf(table_handle).find(yield keys, yield default_value))];
  },
  gradient: null,
});

type Entries = Readonly<Record<'table_handle' | 'keys' | 'values', ImmediateExecutionTensorHandle>>;

function* store(method: 'fill' | 'insert', inputs: Entries): Steps<ImmediateExecutionTensorHandle[]> {
  const keys: HostTensor = yield inputs.keys;
  tableOf(inputs.table_handle)[method](keys, yield inputs.values);
  return [];
}

function storingOp(name: string, method: 'fill' | 'insert'): OpDef {
  return defineOp(name, {
    inputs: { table_handle: 'resource', keys: 'Tin', values: 'Tout' },
    outputs: {},
    attrs: { Tin: attr.type(KEYS), Tout: attr.type(VALUES) },
    isStateful: true,
    run: (_, inputs) => store(method, inputs),
    gradient: null,
  });
}

export const LookupTableInsertV2 = storingOp('LookupTableInsertV2', 'insert');
export const LookupTableImportV2 = storingOp('LookupTableImportV2', 'fill');

export const InitializeTableV2 = defineOp('InitializeTableV2', {
  inputs: { table_handle: 'resource', keys: 'Tkey', values: 'Tval' },
  outputs: {},
  attrs: { Tkey: attr.type(KEYS), Tval: attr.type(VALUES) },
  isStateful: true,
  shapes({ keys, values }) {
    requireRank(keys, 1);
    mergeDims(keys.shape, values.shape, 'the shapes of keys and values');
    return [];
  },
  run: (_, inputs) => store('fill', inputs),
  gradient: null,
});

export const LookupTableRemoveV2 = defineOp('LookupTableRemoveV2', {
  inputs: { table_handle: 'resource', keys: 'Tin' },
  outputs: {},
  attrs: { Tin: attr.type(KEYS) },
  isStateful: true,
  *run(_, { table_handle, keys }) {
    tableOf(table_handle).remove(yield keys);
    return [];
  },
  gradient: null,
});

export const LookupTableSizeV2 = defineOp('LookupTableSizeV2', {
  inputs: { table_handle: 'resource' },
  outputs: { size: 'int64' },
  attrs: {},
  isStateful: true,
  partialShapes: () => [[]],
  run: (host, { table_handle }) => [host.context.createHandle(hostScalar(tableOf(table_handle).size, 'int64'))],
  gradient: null,
});

export const LookupTableExportV2 = defineOp('LookupTableExportV2', {
  inputs: { table_handle: 'resource' },
  outputs: { keys: 'Tkeys', values: 'Tvalues' },
  attrs: { Tkeys: attr.type(KEYS), Tvalues: attr.type(VALUES) },
  isStateful: true,
  partialShapes: ({ table_handle: { content } }) => [[null], content?.shape ? [null, ...content.shape] : null],
  run(host, { table_handle }, { Tkeys, Tvalues }) {
    const entries = tableOf(table_handle).entries(Tkeys, Tvalues);
    return entries.map((tensor) => host.context.createHandle(tensor));
  },
  gradient: null,
});
