// Attributes, which the host keeps as messages whether they belong to a node or to an eager op.

import { invalidArgument } from '@haft/core/internal';
import { createProto, type Init, type Proto, shapeProtoOf, tensorProtoOf, toEntries } from '@haft/formats/internal';
import { ATTR_KINDS, type AttrKind } from '../attr-kinds.js';
import type { Reader } from './channel/lane.js';
import { decode } from './protos.js';
import { readTensor } from './tensors.js';

export type Attr = Proto<'AttrValue'>;
export type AttrMap = ReadonlyMap<string, Attr>;

/** Beyond TF_AttrType, as in native/base/attrs.h. */
const ATTR_VALUE_PROTO = ATTR_KINDS.length;
export const SHAPE_PROTO = ATTR_VALUE_PROTO + 1;

/** The field of AttrValue, and of its list, that holds each kind. */
const FIELDS = {
  string: 's',
  int: 'i',
  float: 'f',
  bool: 'b',
  type: 'type',
  shape: 'shape',
  tensor: 'tensor',
  placeholder: 'placeholder',
  func: 'func',
} as const;

const READERS: Readonly<Record<AttrKind, (request: Reader) => unknown>> = {
  string: (request) => request.bytes().slice(),
  int: (request) => request.bigInt(),
  float: (request) => request.float(),
  bool: (request) => request.bool(),
  type: (request) => request.int(),
  shape: (request) => shapeProtoOf(request.shape()),
  tensor(request) {
    const tensor = readTensor(request);
    return tensorProtoOf({ ...tensor, data: tensor.data.slice() });
  },
  placeholder: (request) => request.text(),
  func: readNamedAttrs,
};

/** `value` is as the message holds it, or a list of such. */
export function makeAttr(kind: AttrKind, value: unknown): Attr {
  const field = FIELDS[kind];
  const chosen = Array.isArray(value) ? { case: 'list', value: { [field]: value } } : { case: field, value };
  return createProto('AttrValue', { value: chosen } as Init<Attr>);
}

function readAttr(request: Reader): Attr {
  const [number, isList] = [request.int(), request.bool()];
  if (number === ATTR_VALUE_PROTO) return decode('AttrValue', request.bytes());
  const kind = number === SHAPE_PROTO ? 'shape' : ATTR_KINDS[number];
  const read = number === SHAPE_PROTO ? (): unknown => decode('TensorShapeProto', request.bytes()) : READERS[kind];
  return makeAttr(kind, isList ? request.list(read) : read(request));
}

/** A name may come more than once. */
export function readAttrs(request: Reader): [string, Attr][] {
  return request.list(() => [request.text(), readAttr(request)]);
}

/** The name of an op or a function, with its attributes. */
export function readNamedAttrs(request: Reader): Proto<'NameAttrList'> {
  return createProto('NameAttrList', { name: request.text(), attr: toEntries(readAttrs(request)) });
}

export interface AttrContents {
  /** Undefined for an empty list. */
  readonly kind: AttrKind | undefined;
  readonly isList: boolean;
  readonly values: readonly unknown[];
}

export function contentsOf({ value: chosen }: Attr): AttrContents {
  if (chosen.case !== 'list' && chosen.case !== undefined) {
    return { kind: ATTR_KINDS.find((kind) => FIELDS[kind] === chosen.case), isList: false, values: [chosen.value] };
  }
  const valuesOf = (kind: AttrKind): readonly unknown[] =>
    (kind === 'placeholder' ? undefined : chosen.value?.[FIELDS[kind]]) ?? [];
  const kind = ATTR_KINDS.find((each) => valuesOf(each).length > 0);
  return { kind, isList: true, values: kind === undefined ? [] : valuesOf(kind) };
}

/** The attribute's values, which must be of this kind. `subject` starts the message. */
export function valuesOf(attr: Attr, kind: AttrKind, isList: boolean, subject: string): readonly unknown[] {
  const contents = contentsOf(attr);
  if (contents.isList === isList && (contents.kind ?? kind) === kind) return contents.values;
  const spell = (name: string | undefined, list: boolean): string => (list ? `list(${name ?? ''})` : `${name}`);
  throw invalidArgument(`${subject} is of kind ${spell(contents.kind, contents.isList)}, not ${spell(kind, isList)}.`);
}
