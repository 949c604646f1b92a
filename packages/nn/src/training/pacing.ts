import { setImmediate } from 'node:timers/promises';
import { StatusError } from '@haft/core';

const LONGEST_TURN_MS = 4;

/** Awaiting an eager step gives timers, sockets and signals no turn. Call this between steps, and it does when due. */
export function createPacer(): () => Promise<void> {
  let turnStart = performance.now();
  return async () => {
    if (performance.now() - turnStart < LONGEST_TURN_MS) return;
    await setImmediate();
    turnStart = performance.now();
  };
}

export function checkAborted(op: string, signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new StatusError('CANCELLED', `${op}: it was aborted.`, { cause: signal.reason });
}
