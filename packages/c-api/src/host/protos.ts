import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { decodeProto, type MessageName, type Proto, toHostTensor } from '@haft/formats/internal';
import type { Commands } from './channel/server.js';
import { writeTensor } from './tensors.js';

/** Decodes a caller's bytes, for which damage is INVALID_ARGUMENT. The message shares no memory with them. */
export function decode<Name extends MessageName>(name: Name, bytes: Uint8Array): Proto<Name> {
  try {
    return decodeProto(name, bytes.slice(), 'The buffer');
  } catch (error) {
    throw error instanceof StatusError ? invalidArgument(error.message) : error;
  }
}

export const PROTO_COMMANDS: Commands = {
  'proto.check': (request) => decode(request.text() as MessageName, request.bytes()),
  'proto.tensor': (request, reply) =>
    writeTensor(reply, toHostTensor(decode('TensorProto', request.bytes()), 'The TensorProto')),
};
