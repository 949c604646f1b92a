// NodeDefs, and their attributes as messages.

import type { DType, HostTensor, PartialShape } from '@haft/core';
import { dataTypeOf, type Init, type Proto, shapeProtoOf, tensorProtoOf } from '../proto/index.js';

export type AttrProto = Init<Proto<'AttrValue'>>;
export type AttrProtos = Readonly<Record<string, AttrProto>>;

/** The graph version of TensorFlow 2.19, whose ops these are. */
export const GRAPH_VERSIONS = { producer: 2129, minConsumer: 12 };

/** For each of TensorFlow's kinds of attribute, its field in `AttrValue` and in `AttrList`. */
const FIELDS: Readonly<Record<string, readonly [field: string, encode: (value: never) => unknown]>> = {
  string: ['s', (text: string) => Buffer.from(text)],
  int: ['i', (value: number | bigint) => BigInt.asIntN(64, BigInt(value))],
  float: ['f', (value: number) => value],
  bool: ['b', (value: boolean) => value],
  type: ['type', (dtype: DType) => dataTypeOf(dtype)],
  shape: ['shape', (shape: PartialShape) => shapeProtoOf(shape)],
  tensor: ['tensor', (tensor: HostTensor) => tensorProtoOf(tensor)],
  func: ['func', (name: string) => ({ name })],
};

/** `kind` is TensorFlow's name for it, such as `list(int)`. A function is given by its name. */
export function attrProto(kind: string, value: unknown): AttrProto {
  const elementKind = /^list\((\w+)\)$/.exec(kind)?.[1];
  const [field, encode] = FIELDS[elementKind ?? kind];
  if (elementKind === undefined) return { value: { case: field, value: encode(value as never) } } as AttrProto;
  return { value: { case: 'list', value: { [field]: (value as never[]).map((each) => encode(each)) } } };
}

/** A map field, as the list of entries that it is on the wire. */
export function toEntries<T>(entries: Iterable<readonly [string, T]>): { key: string; value: T }[] {
  return Array.from(entries, ([key, value]) => ({ key, value }));
}

/** The nearest name that TensorFlow takes for a node, a function or a variable. */
export function validName(name: string): string {
  return name.replace(/[^\w./-]/g, '_').replace(/^(?![A-Za-z0-9.])|\/$/g, 'x');
}

/** Hands out valid names, each once. */
export class Names {
  readonly #counts = new Map<string, number>();

  claim(hint: string): string {
    const name = validName(hint);
    const count = this.#counts.get(name) ?? 0;
    this.#counts.set(name, count + 1);
    return count === 0 ? name : this.claim(`${name}_${count}`);
  }
}

/** The nodes of a graph or a function. Each method gives the name of the node that it adds. */
export class NodeList {
  readonly nodes: Init<Proto<'NodeDef'>>[] = [];
  readonly names = new Names();

  add(hint: string, op: string, input: readonly string[] = [], attrs: AttrProtos = {}): string {
    return this.addClaimed(this.names.claim(hint), op, input, attrs);
  }

  addClaimed(name: string, op: string, input: readonly string[], attrs: AttrProtos): string {
    this.nodes.push({ name, op, input, attr: toEntries(Object.entries(attrs)) });
    return name;
  }

  constant(hint: string, value: HostTensor): string {
    return this.add(hint, 'Const', [], { dtype: attrProto('type', value.dtype), value: attrProto('tensor', value) });
  }

  placeholder(hint: string, dtype: DType, shape: PartialShape): string {
    return this.add(hint, 'Placeholder', [], { dtype: attrProto('type', dtype), shape: attrProto('shape', shape) });
  }

  /** A node that does nothing once `others` have run. */
  after(hint: string, others: readonly string[]): string {
    return this.add(hint, 'NoOp', controlInputs(others));
  }
}

export function controlInputs(names: readonly string[]): string[] {
  return names.map((name) => `^${name}`);
}
