import { byteLength } from '@haft/core/internal';
import type { Node } from '../../program.js';
import { type Compound, canOverwrite } from '../task.js';
import type { Slot } from '../types.js';
import { type Draft, stageOf } from './drafts.js';
import type { RowsKernel, StageSlot } from './types.js';

/** A run of stages as one task. What only its own stages read never reaches the arena. */
export class RowTask implements Compound {
  readonly reads = new Set<Node>();
  readonly writes: Node[] = [];
  readonly #rows: number;
  readonly #drafts: readonly Draft[];
  readonly #lastReaders = new Map<Node, Draft>();
  readonly #bufferOf = new Map<Node, number>();
  readonly #buffers: number[] = [];

  constructor(rows: number, drafts: readonly Draft[], escapes: (value: Node) => boolean) {
    this.#rows = rows;
    this.#drafts = drafts;
    const written = new Set(drafts.flatMap(({ writes }) => writes));
    for (const draft of drafts) {
      for (const value of draft.reads) {
        this.#lastReaders.set(value, draft);
        if (!written.has(value)) this.reads.add(value);
      }
    }
    this.#assignBuffers(escapes);
  }

  /** A region may write rows over the same rows of a value that all stages have finished with. */
  canOverwrite(read: Node, written: Node): boolean {
    if (byteLength(read) !== byteLength(written)) return false;
    const writer = this.#drafts.findIndex(({ writes }) => writes.includes(written));
    const { kind, task } = this.#drafts[writer];
    const isInTime = ({ reads, rowReads }: Draft, index: number): boolean =>
      !reads.has(read) || (index <= writer && rowReads.has(read));
    return kind === 'region' && canOverwrite(task, read, written) && this.#drafts.every(isInTime);
  }

  kernel(slotOf: (value: Node) => Slot): RowsKernel {
    const locate = (value: Node): StageSlot => {
      const buffer = this.#bufferOf.get(value);
      return buffer === undefined ? slotOf(value) : { buffer };
    };
    const stages = this.#drafts.map((draft) => stageOf(draft, locate));
    return { kind: 'rows', rows: this.#rows, buffers: this.#buffers, stages };
  }

  /** Buffers are used again as early as can be, so that a block takes little cache. */
  #assignBuffers(escapes: (value: Node) => boolean): void {
    const finished: Node[] = [];
    for (const draft of this.#drafts) {
      const isDying = (value: Node): boolean => this.#bufferOf.has(value) && this.#lastReaders.get(value) === draft;
      const dying = [...draft.reads].filter(isDying);
      for (const value of draft.writes) {
        if (escapes(value) || !this.#lastReaders.has(value)) {
          this.writes.push(value);
          continue;
        }
        const fits = (old: Node): boolean => byteLength(old) === byteLength(value);
        const isInPlace = (old: Node): boolean => fits(old) && canOverwrite(draft.task, old, value);
        const old = takeLast(dying, isInPlace) ?? takeLast(finished, fits);
        const buffer = old && this.#bufferOf.get(old);
        this.#bufferOf.set(value, buffer ?? this.#buffers.push(byteLength(value) / this.#rows) - 1);
      }
      finished.push(...dying);
    }
  }
}

function takeLast<T>(list: T[], isWanted: (item: T) => boolean): T | undefined {
  const index = list.findLastIndex(isWanted);
  return index < 0 ? undefined : list.splice(index, 1)[0];
}
