// A node's attributes, from their messages to the values that ops take.

import type { AttrValue, DType, PartialShape, TensorSpec } from '@haft/core';
import { invalidArgument, unimplemented } from '@haft/core/internal';
import type { OpDef } from '@haft/ops/internal';
import { type Proto, toDType, toHostTensor, toPartialShape } from '../proto/index.js';
import type { NodeDef } from './body.js';

type Attr = Proto<'AttrValue'>['value'];
type Entries = readonly Proto<'AttrEntry'>[];

/** The attributes with which a function was called. Its nodes may refer to them by name. */
export type Bindings = ReadonlyMap<string, Attr>;

export const NO_BINDINGS: Bindings = new Map();

const UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function findAttr(entries: Entries, name: string, bindings = NO_BINDINGS): Attr | undefined {
  const attr = entries.findLast((entry) => entry.key === name)?.value?.value;
  return attr?.case === 'placeholder' ? bindings.get(attr.value) : attr;
}

function toText(bytes: Uint8Array, subject: string): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw unimplemented(`${subject} holds bytes that are not UTF-8, which Haft cannot pass to an op.`);
  }
}

function toList(list: Proto<'AttrList'>, subject: string): AttrValue[] {
  return [
    ...list.s.map((bytes) => toText(bytes, subject)),
    ...list.i,
    ...list.f,
    ...list.b,
    ...list.type.map((type) => toDType(type, subject)),
    ...list.shape.map((shape) => toPartialShape(shape, subject)),
  ];
}

function toValue(attr: Attr, subject: string): AttrValue {
  switch (attr.case) {
    case 'i':
    case 'f':
    case 'b':
      return attr.value;
    case 's':
      return toText(attr.value, subject);
    case 'type':
      return toDType(attr.value, subject);
    case 'shape':
      return toPartialShape(attr.value, subject);
    case 'tensor':
      return toHostTensor(attr.value, subject);
    case 'list':
      return toList(attr.value, subject);
    case undefined:
      // Old writers left an empty list without a value.
      return [];
    default:
      throw invalidArgument(`${subject} cannot be a function.`);
  }
}

/** The attributes that `def` declares. The rest are hints for TensorFlow's own runtime. */
export function attrsFor(def: OpDef, node: NodeDef, bindings: Bindings): Record<string, AttrValue> {
  const attrs: Record<string, AttrValue> = {};
  for (const name of Object.keys(def.attrs)) {
    const attr = name.startsWith('_') ? undefined : findAttr(node.attr, name, bindings);
    if (attr !== undefined) attrs[name] = toValue(attr, `attribute ${name}`);
  }
  return attrs;
}

/** Undefined if the node has no such attribute, or one of another kind. */
export function textAttr(node: NodeDef, name: string): string | undefined {
  const attr = findAttr(node.attr, name);
  return attr?.case === 's' ? toText(attr.value, `attribute ${name}`) : undefined;
}

export function intAttr(node: NodeDef, name: string, fallback?: number): number {
  const attr = findAttr(node.attr, name);
  const value = attr?.case === 'i' ? Number(attr.value) : fallback;
  if (value === undefined) throw invalidArgument(`attribute ${name} must be an integer.`);
  return value;
}

/** The dtypes in an attribute that holds one, or a list of them. */
export function typesAttr(node: NodeDef, name: string, bindings = NO_BINDINGS): DType[] {
  const attr = findAttr(node.attr, name, bindings);
  const subject = `attribute ${name} of '${node.name}'`;
  if (attr?.case === 'type') return [toDType(attr.value, subject)];
  if (attr?.case === 'list' && attr.value.type.length > 0) return attr.value.type.map((type) => toDType(type, subject));
  throw invalidArgument(`${subject} must give a dtype.`);
}

/** The `dtype` and `shape` of a placeholder or variable. For old ones, no axes meant that the shape is unknown. */
export function declaredType(node: NodeDef, isLegacy: boolean, bindings = NO_BINDINGS): TensorSpec {
  const attr = findAttr(node.attr, 'shape', bindings);
  const shape: PartialShape = attr?.case === 'shape' ? toPartialShape(attr.value, `the shape of '${node.name}'`) : null;
  return { dtype: typesAttr(node, 'dtype', bindings)[0], shape: isLegacy && shape?.length === 0 ? null : shape };
}

/** The functions that an attribute names. */
export function functionsIn(attr: Attr | undefined): readonly Proto<'NameAttrList'>[] {
  if (attr?.case === 'func') return [attr.value];
  return attr?.case === 'list' ? attr.value.func : [];
}
