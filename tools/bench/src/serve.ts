// The worker's side of the protocol in worker.ts, for runtimes in Node.

import { writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { medianMilliseconds, type Run } from './measure.js';

/** Replies have a descriptor of their own, so that nothing a library prints is taken for one. */
export const REPLY_DESCRIPTOR = 3;

/** @param verify Comes before each reply, and throws if that would be invalid. */
export async function serve(description: string, run: Run, verify?: () => void): Promise<void> {
  function reply(line: string | number): void {
    verify?.();
    writeSync(REPLY_DESCRIPTOR, `${line}\n`);
  }

  // The first run may compile, which must be over before anyone's turn starts.
  await run();
  reply(description);
  try {
    for await (const line of createInterface(process.stdin)) {
      reply(line === 'memory' ? process.resourceUsage().maxRSS * 1024 : await medianMilliseconds(run, Number(line)));
    }
  } finally {
    // After a failure, an open stdin would keep the process waiting.
    process.stdin.destroy();
  }
}
