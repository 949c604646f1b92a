// Decodes the binary format straight from the schema. Loading the protobuf library, describing the schema to it and
// collecting its larger messages took a fifth of the time to a model's first answer.

import { HEAP_BYTES, type Pausable } from '@haft/core/internal';
import { HeapBudget } from '../io/heap-budget.js';
import { SCHEMA } from './messages.js';
import type { Field, Fields, Scalars } from './schema.js';
import { type DecodeOptions, WireReader } from './wire-reader.js';

/** How deeply messages may nest, as in TensorFlow's own parser. */
export const RECURSION_LIMIT = 100;
/** Decoding this much takes well under a millisecond. */
const BYTES_PER_STEP = 4096;

const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];

interface Scalar {
  readonly wireType: number;
  readonly zero: unknown;
  read(reader: WireReader): unknown;
}

const SCALARS: Readonly<Record<keyof Scalars, Scalar>> = {
  double: { wireType: FIXED64, zero: 0, read: (reader) => reader.double() },
  float: { wireType: FIXED32, zero: 0, read: (reader) => reader.float() },
  int32: { wireType: VARINT, zero: 0, read: (reader) => reader.int32() },
  uint32: { wireType: VARINT, zero: 0, read: (reader) => reader.int32() >>> 0 },
  fixed32: { wireType: FIXED32, zero: 0, read: (reader) => reader.fixed32() },
  int64: { wireType: VARINT, zero: 0n, read: (reader) => BigInt.asIntN(64, reader.uint64()) },
  uint64: { wireType: VARINT, zero: 0n, read: (reader) => reader.uint64() },
  bool: { wireType: VARINT, zero: false, read: (reader) => reader.size() !== 0 },
  string: { wireType: DELIMITED, zero: '', read: (reader) => reader.string() },
  bytes: { wireType: DELIMITED, zero: new Uint8Array(0), read: (reader) => reader.bytes() },
};

/** Every message shares these until the field is set. */
const NO_ITEMS = Object.freeze([]);
const NO_CHOICE = Object.freeze({ case: undefined });

type Message = Record<string, unknown>;

interface Member {
  /** The property that holds it, which for an option of a choice is the choice's. */
  readonly key: string;
  readonly option: string | undefined;
  readonly isList: boolean;
  readonly type: string;
  /** Undefined for a message. */
  readonly scalar: Scalar | undefined;
}

interface Layout {
  readonly blank: Message;
  /** By field number. */
  readonly members: ReadonlyMap<number, Member>;
}

const layouts = new Map<string, Layout>();

function describeMessage(name: string): Layout {
  const defaults: [string, unknown][] = [];
  const members = new Map<number, Member>();
  function add([number, declared]: Field, key: string, option?: string): Member {
    const type = declared.replace('[]', '');
    const scalar = type in SCHEMA.enums ? SCALARS.int32 : SCALARS[type as keyof Scalars];
    const member = { key, option, isList: type !== declared, type, scalar };
    members.set(number, member);
    return member;
  }

  for (const [key, entry] of Object.entries((SCHEMA.messages as Record<string, Fields>)[name])) {
    if ('oneOf' in entry) {
      for (const [option, field] of Object.entries(entry.oneOf)) add(field, key, option);
      defaults.push([key, NO_CHOICE]);
    } else {
      const { isList, scalar } = add(entry, key);
      defaults.push([key, isList ? NO_ITEMS : scalar?.zero]);
    }
  }
  const layout = { blank: Object.fromEntries(defaults), members };
  layouts.set(name, layout);
  return layout;
}

function layoutOf(name: string): Layout {
  return layouts.get(name) ?? describeMessage(name);
}

function store(message: Message, { key, option, isList }: Member, value: unknown): void {
  if (!isList) message[key] = option === undefined ? value : { case: option, value };
  else if (message[key] === NO_ITEMS) message[key] = [value];
  else (message[key] as unknown[]).push(value);
}

function storeScalar(reader: WireReader, message: Message, member: Member, scalar: Scalar): void {
  const value = scalar.read(reader);
  if (member.isList) reader.budget.spend(typeof value === 'bigint' ? HEAP_BYTES.bigint : HEAP_BYTES.number);
  store(message, member, value);
}

/** The message that the next occurrence of a field is decoded into. Unless it repeats, occurrences merge. */
function childOf(reader: WireReader, parent: Message, member: Member, layout: Layout): Message {
  if (!member.isList) {
    const held = parent[member.key] as Message | undefined;
    const earlier = member.option === undefined ? held : held?.case === member.option && held.value;
    if (earlier) return earlier as Message;
  }
  reader.budget.spend(HEAP_BYTES.object);
  const child = { ...layout.blank };
  store(parent, member, child);
  return child;
}

/** Confines the reader to the value that follows, and gives the limit to restore after it. */
function enter(reader: WireReader): number {
  const outer = reader.limit;
  const start = reader.take(reader.size());
  reader.limit = reader.position;
  reader.position = start;
  return outer;
}

function skip(reader: WireReader, wireType: number): void {
  if (wireType === VARINT) reader.size();
  else if (wireType === DELIMITED) reader.take(reader.size());
  else if (wireType === FIXED32 || wireType === FIXED64) reader.take(wireType === FIXED32 ? 4 : 8);
  else throw new Error(`the field before byte ${reader.position} has the wire type ${wireType}`);
}

/** Reads a field, unless it holds a message: then it gives the member, and leaves the reader before the length. */
function readField(reader: WireReader, message: Message, { members }: Layout): Member | undefined {
  const tag = reader.size();
  if (tag < 8 || tag >= 2 ** 32) throw new Error(`the field before byte ${reader.position} has no valid number`);
  const wireType = tag & 7;
  const member = members.get(tag >>> 3);
  if (member === undefined) return void skip(reader, wireType);
  const { scalar } = member;
  if (scalar === undefined && wireType === DELIMITED) {
    const isSkipped = reader.options.skipsHints && member.type === 'AttrEntry' && reader.isAtHint();
    return isSkipped ? void skip(reader, wireType) : member;
  }
  if (scalar?.wireType === wireType) return void storeScalar(reader, message, member, scalar);
  if (scalar === undefined || !member.isList || wireType !== DELIMITED) {
    throw new Error(`the field ${member.key} before byte ${reader.position} has the wire type ${wireType}`);
  }
  const outer = enter(reader);
  while (reader.position < reader.limit) storeScalar(reader, message, member, scalar);
  reader.limit = outer;
  return undefined;
}

function checkDepth(depth: number): void {
  if (depth > RECURSION_LIMIT) throw new Error(`its messages nest deeper than the limit of ${RECURSION_LIMIT}`);
}

function merge(reader: WireReader, message: Message, layout: Layout, depth: number): void {
  checkDepth(depth);
  while (reader.position < reader.limit) {
    const member = readField(reader, message, layout);
    if (member === undefined) continue;
    const inner = layoutOf(member.type);
    const outer = enter(reader);
    merge(reader, childOf(reader, message, member, inner), inner, depth + 1);
    reader.limit = outer;
  }
}

/** As `merge`, which it leaves small messages to, because a generator for each would cost more than decoding it. */
function* mergeInSteps(reader: WireReader, message: Message, layout: Layout, depth: number): Pausable<void> {
  checkDepth(depth);
  for (let paused = reader.position; reader.position < reader.limit; ) {
    const member = readField(reader, message, layout);
    if (member !== undefined) {
      const inner = layoutOf(member.type);
      const outer = enter(reader);
      const child = childOf(reader, message, member, inner);
      if (reader.limit - reader.position > BYTES_PER_STEP) yield* mergeInSteps(reader, child, inner, depth + 1);
      else merge(reader, child, inner, depth + 1);
      reader.limit = outer;
    }
    if (reader.position - paused < BYTES_PER_STEP) continue;
    paused = reader.position;
    yield;
  }
}

/** Unknown fields are skipped. Damage is a plain `Error` that says what is wrong. */
export function* decodeInSteps(
  name: string,
  bytes: Uint8Array,
  source: string,
  options?: DecodeOptions,
): Pausable<unknown> {
  const layout = layoutOf(name);
  const message = { ...layout.blank };
  yield* mergeInSteps(new WireReader(bytes, new HeapBudget(source), options), message, layout, 1);
  return message;
}
