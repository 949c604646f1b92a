// A few bytes of a file can stand for a whole object, and running out of JavaScript heap ends the process.

import { StatusError } from '@haft/core';
import { ALWAYS_FITTING_BYTES, HEAP_BYTES, heapLimit } from '@haft/core/internal';

/** What the objects that are made from one file may take: this much, or a share of a smaller heap. */
const MAX_OBJECT_BYTES = 2 ** 30;
const HEAP_SHARE = 1 / 4;

export class HeapBudget {
  #spent = 0;
  #limit = ALWAYS_FITTING_BYTES;

  constructor(private readonly source: string) {}

  /** Throws RESOURCE_EXHAUSTED once too much has been spent. */
  spend(bytes: number): void {
    this.#spent += bytes;
    if (this.#spent > this.#limit) this.#extend();
  }

  #extend(): void {
    const share = heapLimit() * HEAP_SHARE;
    this.#limit = Math.min(Math.max(share, ALWAYS_FITTING_BYTES), MAX_OBJECT_BYTES);
    if (this.#spent <= this.#limit) return;
    const advice = this.#limit < MAX_OBJECT_BYTES ? " Node's --max-old-space-size raises it." : '';
    throw new StatusError(
      'RESOURCE_EXHAUSTED',
      `${this.source} has too many parts: they would take more than the limit of ` +
        `${Math.floor(this.#limit / 2 ** 20)} MiB of JavaScript heap.${advice}`,
    );
  }

  /** For text that a library is about to parse: JSON, or protobuf's text format. Its punctuation tells its parts. */
  spendOnText(text: Uint8Array): void {
    const costs = new Uint16Array(256);
    for (const opening of '{[<') costs[opening.charCodeAt(0)] = HEAP_BYTES.object;
    for (const separator of ':,') costs[separator.charCodeAt(0)] = HEAP_BYTES.bigint;
    this.spend(text.length);
    for (let at = 0; at < text.length; at++) this.spend(costs[text[at]]);
  }
}
