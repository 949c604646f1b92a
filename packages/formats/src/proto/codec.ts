// Messages to and from the binary and text formats.

import { StatusError } from '@haft/core';
import { runInSlices, withoutPauses } from '@haft/core/internal';
import { HeapBudget } from '../io/heap-budget.js';
import { decodeText } from '../io/text.js';
import { decodeInSteps, RECURSION_LIMIT } from './decode.js';
import { descriptorOf, load, registry } from './library.js';
import type { MessageName, Proto } from './messages.js';
import type { Init } from './schema.js';
import type { DecodeOptions } from './wire-reader.js';

/** The parser quotes what it cannot read, which may be most of a file. */
const MAX_REASON_LENGTH = 200;
/** No JavaScript string is longer. */
const MAX_TEXT_BYTES = 2 ** 29;

function reasonOf(error: unknown): string {
  return (error as Error).message.slice(0, MAX_REASON_LENGTH);
}

function damaged(name: MessageName, source: string, cause: unknown): StatusError {
  if (cause instanceof StatusError) return cause;
  return new StatusError('DATA_LOSS', `${source} is damaged, or is not a ${name}: ${reasonOf(cause)}.`, { cause });
}

/** Throws DATA_LOSS, naming `source`. Fields of bytes are views of `bytes`. */
export function decodeProto<Name extends MessageName>(name: Name, bytes: Uint8Array, source: string): Proto<Name> {
  try {
    return withoutPauses(decodeInSteps(name, bytes, source)) as Proto<Name>;
  } catch (cause) {
    throw damaged(name, source, cause);
  }
}

/** As `decodeProto`, but it lets the event loop turn. */
export async function decodeLargeProto<Name extends MessageName>(
  name: Name,
  bytes: Uint8Array,
  source: string,
  options?: DecodeOptions,
): Promise<Proto<Name>> {
  try {
    return (await runInSlices(decodeInSteps(name, bytes, source, options))) as Proto<Name>;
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
  if (text.length > MAX_TEXT_BYTES) {
    throw new StatusError(
      'RESOURCE_EXHAUSTED',
      `${source} has ${text.length} bytes of text, and the limit is 512 MiB.`,
    );
  }
  if (typeof text !== 'string') new HeapBudget(source).spendOnText(text);
  const decoded = typeof text === 'string' ? text : decodeText(text, source);
  try {
    return fromText(descriptor, decoded, { registry: registry(), recursionLimit: RECURSION_LIMIT }) as never;
  } catch (cause) {
    throw new StatusError('INVALID_ARGUMENT', `${source} is not a ${name} in text format: ${reasonOf(cause)}.`, {
      cause,
    });
  }
}

/** A message with its absent fields filled in. Parts that already are messages are shared. */
export function createProto<Name extends MessageName>(name: Name, message: Init<Proto<Name>>): Proto<Name> {
  return load('@bufbuild/protobuf').create(descriptorOf(name), message as never) as never;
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
