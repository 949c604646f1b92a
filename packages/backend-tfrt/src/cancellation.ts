// Ties queued work to abort signals.

import { StatusError } from '@haft/core';

interface Cancellable {
  cancel(signal: AbortSignal): void;
}

let ambientSignals: readonly AbortSignal[] = [];

/** The signals that cancel whatever is dispatched now. */
export function currentSignals(): readonly AbortSignal[] {
  return ambientSignals;
}

/** Ties the ops that `callback` dispatches before it returns to `signal`, besides any outer signals. */
export function underSignal<T>(signal: AbortSignal, callback: () => T): T {
  const outer = ambientSignals;
  ambientSignals = [...outer, signal];
  try {
    return callback();
  } finally {
    ambientSignals = outer;
  }
}

export function cancelledBy(signal: AbortSignal, op: string): StatusError {
  return new StatusError('CANCELLED', `${op}: it was aborted.`, { cause: signal.reason });
}

/** A signal gets one listener, however much work it covers, and none while it covers none. */
const watched = new Map<AbortSignal, Set<Cancellable>>();

function onAbort(event: Event): void {
  const signal = event.target as AbortSignal;
  // Latest first, so that the device cannot start later work while earlier work is being cancelled.
  for (const work of [...(watched.get(signal) ?? [])].reverse()) work.cancel(signal);
}

export function watch(signal: AbortSignal, work: Cancellable): void {
  const works = watched.get(signal) ?? new Set();
  if (works.size === 0) signal.addEventListener('abort', onAbort);
  watched.set(signal, works.add(work));
}

export function unwatch(signal: AbortSignal, work: Cancellable): void {
  const works = watched.get(signal);
  if (!works?.delete(work) || works.size > 0) return;
  watched.delete(signal);
  signal.removeEventListener('abort', onAbort);
}
