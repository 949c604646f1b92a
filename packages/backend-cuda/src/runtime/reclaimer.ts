// Frees what a program drops without releasing it, also in a loop that never yields.
//
// A weak reference costs about as much as a launch, and most buffers are released soon after they are made. So an owner
// is held strongly at first, and weakly only once many are waiting or memory is wanted.

import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { WeakSlots } from './addon.js';

const MAX_YOUNG = 1024;

/** What an owner holds. It must not refer to its owner. */
export interface Claim {
  /** The reclaimer's own, as is `slot`. */
  youngIndex: number;
  slot: number;
  free(): void;
}

export interface Owner {
  readonly claim: Claim;
}

let collector: (() => void) | undefined;

/** V8 sees only a few bytes for each buffer, so it feels no need to collect when the GPU is full. */
function collectGarbage(): void {
  collector ??= globalThis.gc;
  if (collector === undefined) {
    setFlagsFromString('--expose-gc');
    collector = runInNewContext('gc') as () => void;
    setFlagsFromString('--no-expose-gc');
  }
  collector();
}

export class Reclaimer {
  readonly #young: Owner[] = [];
  readonly #watched: (Claim | undefined)[] = [];
  readonly #freeSlots: number[] = [];

  constructor(private readonly slots: WeakSlots) {}

  track(owner: Owner): void {
    if (this.#young.length >= MAX_YOUNG) this.#watchYoung();
    owner.claim.youngIndex = this.#young.push(owner) - 1;
  }

  free(claim: Claim): void {
    if (claim.youngIndex >= 0) {
      const last = this.#young.pop() as Owner;
      if (last.claim !== claim) {
        this.#young[claim.youngIndex] = last;
        last.claim.youngIndex = claim.youngIndex;
      }
    } else {
      this.slots.set(claim.slot, undefined);
      this.#watched[claim.slot] = undefined;
      this.#freeSlots.push(claim.slot);
    }
    claim.free();
  }

  /** Frees the claims of owners that have been collected. */
  sweep(): void {
    this.#watchYoung();
    for (const slot of this.slots.collected()) this.free(this.#watched[slot] as Claim);
  }

  /** Frees the claims of all owners that are out of reach. It takes as long as a full collection. */
  collect(): void {
    this.#watchYoung();
    collectGarbage();
    this.sweep();
  }

  #watchYoung(): void {
    for (let owner = this.#young.pop(); owner !== undefined; owner = this.#young.pop()) {
      const { claim } = owner;
      claim.youngIndex = -1;
      claim.slot = this.#freeSlots.pop() ?? this.#watched.length;
      this.#watched[claim.slot] = claim;
      this.slots.set(claim.slot, owner);
    }
  }
}
