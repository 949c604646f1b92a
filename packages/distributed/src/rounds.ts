// Runs collectives one at a time, in the order of their calls. MPI hangs or corrupts memory if ranks make different
// calls, so each begins with a vote, in which the ranks compare digests of what they are about to do.

import { createHash } from 'node:crypto';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { gatherBytes, type Transport } from './transport.js';

/** One rank's part in a collective, once its inputs have been read. */
export interface Plan<T> {
  /** The call and its options, then the type of each tensor. It must be the same on all ranks. */
  readonly terms: readonly string[];
  run(transport: Transport): Promise<T>;
}

type Intent = { readonly terms: readonly string[] } | { readonly failure: string };

/** The int32 words of a ballot. A vote gives the maximum of each, which for a complement tells the minimum. */
const LEAVER = 0;
const TEXT_LENGTH = 1;
const DIGEST = 2;
const DIGEST_WORDS = 3;
const COMPLEMENT = DIGEST + DIGEST_WORDS;
const BALLOT_WORDS = COMPLEMENT + DIGEST_WORDS;

/** The ballot of a rank that is exiting, which tells any rank that still has a collective to make. */
export function farewell(rank: number): Uint8Array {
  const words = new Int32Array(BALLOT_WORDS);
  words[LEAVER] = rank + 1;
  return new Uint8Array(words.buffer);
}

function ballotFor(text: Uint8Array): Int32Array {
  const digest = createHash('sha256').update(text).digest();
  const words = new Int32Array(BALLOT_WORDS);
  words[TEXT_LENGTH] = text.length;
  for (let word = 0; word < DIGEST_WORDS; word++) {
    words[DIGEST + word] = digest.readInt32LE(4 * word);
    words[COMPLEMENT + word] = ~words[DIGEST + word];
  }
  return words;
}

function isUnanimous(votes: Int32Array): boolean {
  return votes.subarray(DIGEST, COMPLEMENT).every((highest, word) => highest === ~votes[COMPLEMENT + word]);
}

function disagreement(name: string, intents: readonly Intent[]): StatusError {
  const terms: (readonly string[])[] = [];
  for (const [rank, intent] of intents.entries()) {
    if ('failure' in intent) return new StatusError('ABORTED', `${name}: rank ${rank} failed: ${intent.failure}`);
    terms.push(intent.terms);
  }
  const [first] = terms;
  const other = terms.findIndex((each) => String(each) !== String(first));
  const place = first.findIndex((term, index) => term !== terms[other][index]);
  const sides = (verb: string): string =>
    `rank 0 ${verb} ${first[place]}, and rank ${other} ${verb} ${terms[other][place]}`;
  if (place > 0) {
    const subject = first.length > 2 ? `tensor ${place - 1}` : 'the tensor';
    return invalidArgument(`${name}: ${subject} differs between ranks: ${sides('has')}.`);
  }
  return invalidArgument(
    `${name}: ${sides('called')}. Every rank must make the same calls in the same order, and so in training have ` +
      'the same model and number of batches.',
  );
}

export class Rounds {
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;
  #leaver: number | undefined;
  #breakdown: StatusError | undefined;

  constructor(readonly transport: Transport) {}

  /** Whether this rank is between collectives, and in step with the others. */
  get isSound(): boolean {
    return this.#unfinished === 0 && this.#breakdown === undefined;
  }

  /** Whether a rank has exited, after which there are no more votes. */
  get hasEnded(): boolean {
    return this.#leaver !== undefined;
  }

  /** Calls `prepare` at once. If that fails, this rank still votes, so that the call fails on every rank. */
  run<T>(name: string, prepare: () => Promise<Plan<T>>): Promise<T> {
    this.#unfinished++;
    const result = Promise.allSettled([prepare(), this.#last])
      .then(([plan]) => this.#play(name, plan))
      .finally(() => this.#unfinished--);
    const forget = (): void => {};
    this.#last = result.then(forget, forget);
    return result;
  }

  async #play<T>(name: string, plan: PromiseSettledResult<Plan<T>>): Promise<T> {
    const intent =
      plan.status === 'fulfilled' ? { terms: plan.value.terms } : { failure: String(plan.reason?.message) };
    const objection = await this.#communicate(name, () => this.#vote(name, intent));
    if (plan.status === 'rejected') throw plan.reason;
    if (objection !== undefined) throw objection;
    return this.#communicate(name, () => plan.value.run(this.transport));
  }

  /** After a failure in here, nobody knows how far each rank has come. */
  async #communicate<T>(name: string, exchange: () => Promise<T>): Promise<T> {
    if (this.#breakdown !== undefined) throw this.#breakdown;
    try {
      return await exchange();
    } catch (cause) {
      const message = `${name}: the exchange failed, and the job must be restarted: ${(cause as Error).message}`;
      this.#breakdown = new StatusError('UNAVAILABLE', message, { cause });
      throw this.#breakdown;
    }
  }

  /** Gives the reason not to go ahead, if there is one. */
  async #vote(name: string, intent: Intent): Promise<StatusError | undefined> {
    if (!this.hasEnded) {
      const text = Buffer.from(JSON.stringify(intent));
      const votes = ballotFor(text);
      await this.transport.allReduce(new Uint8Array(votes.buffer), 'int32', 'max');
      if (votes[LEAVER] === 0) {
        return isUnanimous(votes) ? undefined : disagreement(name, await this.#intents(text, votes[TEXT_LENGTH]));
      }
      this.#leaver = votes[LEAVER] - 1;
    }
    return new StatusError('ABORTED', `${name}: rank ${this.#leaver} has exited without making this call.`);
  }

  async #intents(own: Uint8Array, longest: number): Promise<Intent[]> {
    const texts = new TextDecoder().decode(await gatherBytes(this.transport, own, longest + 1));
    return texts.split(/\0+/, this.transport.size()).map((text) => JSON.parse(text));
  }
}
