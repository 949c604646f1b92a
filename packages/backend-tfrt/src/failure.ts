// Makes a failure that comes later point at the line that dispatched its op.

import { StatusError } from '@haft/core';

/** An error that is made only for its stack, which the engine writes out only if it is read. */
export type CallSite = Error;

export function captureCallSite(): CallSite {
  return new StatusError('UNKNOWN', '');
}

export function failureAt(site: CallSite, error: StatusError): StatusError {
  const located = new StatusError(error.code, error.message, 'cause' in error ? { cause: error.cause } : undefined);
  const frames = site.stack?.split('\n    at ').slice(1) ?? [];
  // Frames down to the operation are the queue's own.
  const operation = frames.findIndex((frame) => frame.startsWith('TfrtOperation.execute '));
  located.stack = [`${located.name}: ${located.message}`, ...frames.slice(operation + 1)].join('\n    at ');
  return located;
}
