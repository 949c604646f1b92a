import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { Failure } from '@haft/scripts/failure';
import type { Form } from './runtime.js';
import { REPLY_DESCRIPTOR } from './serve.js';

/**
 * A process that runs one workload in one runtime. Once prepared, it replies with a line that describes the runtime.
 * Then, for each line on its stdin, it runs for that many seconds and replies with the median milliseconds of a run.
 * To the line `memory` it replies with its peak resident bytes.
 */
export class Worker {
  readonly #child: ChildProcess;
  readonly #replies: AsyncIterator<string>;
  readonly #ending: Promise<string>;
  #log = '';

  constructor({ program, args, env }: Form) {
    const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['pipe', 'pipe', 'pipe', 'pipe'] });
    this.#child = child;
    this.#replies = createInterface(child.stdio[REPLY_DESCRIPTOR] as Readable)[Symbol.asyncIterator]();
    this.#ending = new Promise((resolve) => {
      child.on('close', (status, signal) => resolve(signal ?? `status ${status}`));
    });

    const record = (event: string | Error): void => {
      this.#log += event;
    };
    child.on('error', record);
    child.stdin.on('error', record);
    child.stdout.setEncoding('utf8').on('data', record);
    child.stderr.setEncoding('utf8').on('data', record);
  }

  /** Waits until the workload is prepared, and gives the runtime's description. */
  ready(): Promise<string> {
    return this.#nextReply();
  }

  medianMilliseconds(seconds: number): Promise<number> {
    return this.#ask(seconds);
  }

  peakBytes(): Promise<number> {
    return this.#ask('memory');
  }

  async stop(): Promise<void> {
    this.#child.stdin?.end();
    await this.#ending;
  }

  async #ask(question: number | 'memory'): Promise<number> {
    this.#child.stdin?.write(`${question}\n`);
    return Number(await this.#nextReply());
  }

  async #nextReply(): Promise<string> {
    const { done, value } = await this.#replies.next();
    if (!done) return value;
    const ending = await this.#ending;
    throw new Failure(`its process ended with ${ending}:\n${this.#log.trimEnd()}`);
  }
}
