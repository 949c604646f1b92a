import { Socket } from 'node:net';
import { StatusError } from '@haft/core';
import { internalError, STATUS_CODES } from '@haft/core/internal';
import type { NativeChannel } from '../../addon.js';
import { Lane, type Reader, type Reply } from './lane.js';
import { drop } from './objects.js';

/** Reads its arguments in the order in which the library's `Ask` gives them. While a promise is pending, others run. */
export type Command = (request: Reader, reply: Reply) => unknown;
export type Commands = Readonly<Record<string, Command>>;

/** Under a steady stream of requests, the event loop still turns this often, for timers and finalizers. */
const REQUESTS_PER_TURN = 4096;

/** As `HashBytes` in native/channel/call.h. */
function hashOf(name: string): number {
  let hash = 0x811c9dc5;
  for (const byte of Buffer.from(name)) hash = Math.imul(hash ^ byte, 0x01000193);
  return hash >>> 2;
}

function toStatusError(error: unknown): StatusError {
  if (error instanceof StatusError) return error;
  // JavaScript refuses an array or a string beyond its limits with a RangeError.
  if (error instanceof RangeError) return new StatusError('RESOURCE_EXHAUSTED', `${error.message}.`);
  return internalError(error instanceof Error ? (error.stack ?? error.message) : String(error));
}

function sendFailure(lane: Lane, error: unknown): void {
  const { code, message } = toStatusError(error);
  lane.restart().int(STATUS_CODES.indexOf(code)).text(message).send();
}

export class Server {
  readonly #commands = new Map<number, Command>();
  readonly #lanes: Lane[] = [];
  #pendingCount = 0;
  #isScheduled = false;

  constructor(
    private readonly channel: NativeChannel,
    commands: Commands,
  ) {
    // Every request frees what the library has dropped, so this one has nothing more to do.
    for (const [name, command] of Object.entries({ ...commands, 'objects.flush': (): void => {} })) {
      if (this.#commands.has(hashOf(name))) throw internalError(`The command ${name} has the hash of another.`);
      this.#commands.set(hashOf(name), command);
    }
  }

  listen(): void {
    const socket = new Socket({ fd: this.channel.socket, readable: true, writable: false });
    socket.on('data', () => this.#serve());
    socket.on('error', () => process.exit());
    this.#serve();
  }

  #serve(): void {
    for (let served = 0; served < REQUESTS_PER_TURN; served++) {
      // A pending command needs the event loop, so then nothing is waited for, and each request is followed by a turn.
      const index = this.channel.next(this.#pendingCount === 0);
      if (index < 0) return;
      this.#lanes[index] ??= new Lane(this.channel, index);
      this.#answer(this.#lanes[index]);
      if (this.#pendingCount > 0) break;
    }
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      this.#serve();
    });
  }

  #answer(lane: Lane): void {
    const request = lane.open(drop);
    try {
      const command = this.#commands.get(request.int());
      if (command === undefined) throw internalError('The C library is of another version than its runtime.');
      const outcome = command(request, lane.restart().int(0));
      if (outcome instanceof Promise) void this.#answerLater(lane, outcome);
      else lane.send();
    } catch (error) {
      sendFailure(lane, error);
    }
  }

  async #answerLater(lane: Lane, outcome: Promise<unknown>): Promise<void> {
    this.#pendingCount++;
    try {
      await outcome;
      lane.send();
    } catch (error) {
      sendFailure(lane, error);
    } finally {
      this.#pendingCount--;
    }
  }
}
