// Decodes a large message a few kilobytes at a time. Decoding fields in several runs gives what one run would.

import type { DescField, DescMessage, Message } from '@bufbuild/protobuf';
import type { Pausable } from '@haft/core/internal';
import { load } from './library.js';

/** Decoding this much takes well under a millisecond. */
const BYTES_PER_STEP = 4096;

/** The message into which the next occurrence of a field is decoded. */
function childOf(parent: Message, field: DescField, type: DescMessage): Message {
  const fields = parent as unknown as Record<string, unknown>;
  const child = load('@bufbuild/protobuf').create(type);
  if (field.fieldKind === 'list') {
    (fields[field.localName] as Message[]).push(child);
    return child;
  }
  if (field.oneof === undefined) {
    fields[field.localName] ??= child;
    return fields[field.localName] as Message;
  }
  const chosen = fields[field.oneof.localName] as { case?: string; value?: Message };
  if (chosen.case === field.localName) return chosen.value as Message;
  fields[field.oneof.localName] = { case: field.localName, value: child };
  return child;
}

/** Throws the library's own errors. `recursionLimit` is how many more levels of messages may open. */
export function* mergeInSteps(
  descriptor: DescMessage,
  target: Message,
  bytes: Uint8Array,
  recursionLimit: number,
): Pausable<void> {
  const { mergeFromBinary } = load('@bufbuild/protobuf');
  const { BinaryReader, WireType } = load('@bufbuild/protobuf/wire');
  const reader = new BinaryReader(bytes);
  let decoded = 0;
  const decodeUpTo = (end: number): void => {
    mergeFromBinary(descriptor, target, bytes.subarray(decoded, end), { readUnknownFields: false, recursionLimit });
    decoded = end;
  };
  while (reader.pos < reader.len && recursionLimit > 1) {
    const start = reader.pos;
    const [number, wireType] = reader.tag();
    const body = wireType === WireType.LengthDelimited ? reader.bytes() : undefined;
    if (body === undefined) reader.skip(wireType, number);
    const field = body && body.length > BYTES_PER_STEP && descriptor.fields.find((each) => each.number === number);
    if (field && field.message !== undefined) {
      decodeUpTo(start);
      yield* mergeInSteps(field.message, childOf(target, field, field.message), body, recursionLimit - 1);
      decoded = reader.pos;
    } else if (reader.pos - decoded >= BYTES_PER_STEP) {
      decodeUpTo(reader.pos);
      yield;
    }
  }
  decodeUpTo(bytes.length);
}
