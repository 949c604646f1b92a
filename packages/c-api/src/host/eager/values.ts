// What the library's handles stand for.

import { ImmediateExecutionTensorHandle as Handle } from '@haft/core';
import { RefCounted } from '@haft/core/internal';
import type { Reader } from '../channel/lane.js';
import { lend, lookUp, replace } from '../channel/objects.js';
import type { Commands } from '../channel/server.js';
import { readHandle, writeValue } from '../tensors.js';
import { QueuedValue } from './executor.js';

export type Value = Handle | QueuedValue;

/** Only lent. */
export function readValue(request: Reader): Value {
  const id = request.int();
  const object = lookUp(id, RefCounted);
  return object instanceof QueuedValue ? object : lookUp(id, Handle);
}

/** Waits for a queued value, and throws its error. The handle is only lent. */
export function computed(value: Value): Handle {
  return value instanceof QueuedValue ? value.wait() : value;
}

export const VALUE_COMMANDS: Commands = {
  'value.new': (request, reply) => reply.int(lend(readHandle(request))),
  'value.replace': (request) => replace(request.int(), readHandle(request)),
  'value.read': (request, reply) => writeValue(reply, computed(readValue(request))),
  'value.shape': (request, reply) => reply.shape(computed(readValue(request)).shape),

  'value.status'(request) {
    const value = readValue(request);
    if (value instanceof QueuedValue) value.checkStatus();
  },
};
