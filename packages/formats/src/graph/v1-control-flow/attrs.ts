// Attributes of the nodes that the rewrite reads and makes.

import { dataTypeOf, type Proto } from '../../proto/index.js';

export type AttrValue = Proto<'AttrValue'>['value'];
export type Attrs = Readonly<Record<string, AttrValue | undefined>>;
export type AttrEntries = Proto<'NodeDef'>['attr'];

export const BOOL = dataTypeOf('bool');
export const INT32 = dataTypeOf('int32');
export const STRING = dataTypeOf('string');
export const RESOURCE = dataTypeOf('resource');
export const VARIANT = dataTypeOf('variant');

const EMPTY_LIST: Proto<'AttrList'> = { s: [], i: [], f: [], b: [], type: [], shape: [], tensor: [], func: [] };

const EMPTY_TENSOR: Proto<'TensorProto'> = {
  dtype: 0,
  tensorShape: { dim: [], unknownRank: false },
  tensorContent: new Uint8Array(),
  floatVal: [],
  doubleVal: [],
  intVal: [],
  stringVal: [],
  scomplexVal: [],
  int64Val: [],
  boolVal: [],
  dcomplexVal: [],
  halfVal: [],
  variantVal: [],
  uint32Val: [],
  uint64Val: [],
  float8Val: new Uint8Array(),
};

type AttrCase = NonNullable<AttrValue['case']>;
type ValueOf<Case extends AttrCase> = Extract<AttrValue, { case: Case }>['value'];

/** Undefined if the attribute is absent, or of another kind. */
export function attrOf<Case extends AttrCase>(
  node: { readonly attr: AttrEntries },
  name: string,
  kind: Case,
): ValueOf<Case> | undefined {
  const found = node.attr.findLast(({ key }) => key === name)?.value?.value;
  return found?.case === kind ? (found.value as never) : undefined;
}

export function entriesOf(attrs: Attrs): AttrEntries {
  return Object.entries(attrs).flatMap(([key, value]) => (value ? [{ key, value: { value } }] : []));
}

export function typeAttr(value: number): AttrValue {
  return { case: 'type', value };
}

export function typesAttr(type: readonly number[]): AttrValue {
  return { case: 'list', value: { ...EMPTY_LIST, type } };
}

export function funcAttr(name: string): AttrValue {
  return { case: 'func', value: { name, attr: [] } };
}

/** The attributes of a Const: a scalar zero, unless `contents` says otherwise. */
export function constantAttrs(dtype: number, contents: Partial<Proto<'TensorProto'>> = {}): Attrs {
  return { dtype: typeAttr(dtype), value: { case: 'tensor', value: { ...EMPTY_TENSOR, dtype, ...contents } } };
}

export function intAttrs(value: number | readonly number[]): Attrs {
  if (typeof value === 'number') return constantAttrs(INT32, { intVal: [value] });
  const tensorShape = { dim: [{ size: BigInt(value.length) }], unknownRank: false };
  return constantAttrs(INT32, { intVal: value, tensorShape });
}
