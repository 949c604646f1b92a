// Messages to and from the binary and text formats.

import { StatusError } from '@haft/core';
import { runInSlices, yieldIfOverdue } from '@haft/core/internal';
import { decodeText } from '../io/text.js';
import { mergeInSteps } from './decode-in-steps.js';
import { descriptorOf, load, registry } from './library.js';
import type { MessageName, Proto } from './messages.js';
import type { Init } from './schema.js';

/** How deeply messages may nest, as in TensorFlow's own parser. */
const RECURSION_LIMIT = 100;
/** The parser quotes what it cannot read, which may be most of a file. */
const MAX_REASON_LENGTH = 200;

function reasonOf(error: unknown): string {
  return (error as Error).message.slice(0, MAX_REASON_LENGTH);
}

/** A Buffer's `slice` does not copy, and its views are slower to make. */
function plainView(bytes: Uint8Array): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

function damaged(name: MessageName, source: string, cause: unknown): StatusError {
  return new StatusError('DATA_LOSS', `${source} is damaged, or is not a ${name}: ${reasonOf(cause)}.`, { cause });
}

/** Throws DATA_LOSS, naming `source`. Fields of bytes are views of `bytes`. */
export function decodeProto<Name extends MessageName>(name: Name, bytes: Uint8Array, source: string): Proto<Name> {
  const { fromBinary } = load('@bufbuild/protobuf');
  const descriptor = descriptorOf(name);
  try {
    return fromBinary(descriptor, plainView(bytes), {
      readUnknownFields: false,
      recursionLimit: RECURSION_LIMIT,
    }) as never;
  } catch (cause) {
    throw damaged(name, source, cause);
  }
}

/** As `decodeProto`, but it lets the event loop turn. */
export async function decodeLargeProto<Name extends MessageName>(
  name: Name,
  bytes: Uint8Array,
  source: string,
): Promise<Proto<Name>> {
  const { create } = load('@bufbuild/protobuf');
  await yieldIfOverdue();
  const descriptor = descriptorOf(name);
  const message = create(descriptor);
  try {
    await runInSlices(mergeInSteps(descriptor, message, plainView(bytes), RECURSION_LIMIT));
    return message as never;
  } catch (cause) {
    throw damaged(name, source, cause);
  }
}

/** Reads the text format of .pbtxt files. Throws INVALID_ARGUMENT, naming `source`. */
export function parseProto<Name extends MessageName>(
  name: Name,
  text: string | Uint8Array,
  source: string,
): Proto<Name> {
  const { fromText } = load('@bufbuild/protobuf/txtpb');
  const descriptor = descriptorOf(name);
  const decoded = typeof text === 'string' ? text : decodeText(text, source);
  try {
    return fromText(descriptor, decoded, { registry: registry(), recursionLimit: RECURSION_LIMIT }) as never;
  } catch (cause) {
    throw new StatusError('INVALID_ARGUMENT', `${source} is not a ${name} in text format: ${reasonOf(cause)}.`, {
      cause,
    });
  }
}

export function encodeProto<Name extends MessageName>(name: Name, message: Init<Proto<Name>>): Uint8Array {
  const { create, toBinary } = load('@bufbuild/protobuf');
  const descriptor = descriptorOf(name);
  return toBinary(descriptor, create(descriptor, message as never));
}

export function printProto<Name extends MessageName>(name: Name, message: Init<Proto<Name>>): string {
  const { create } = load('@bufbuild/protobuf');
  const descriptor = descriptorOf(name);
  return load('@bufbuild/protobuf/txtpb').toText(descriptor, create(descriptor, message as never));
}
