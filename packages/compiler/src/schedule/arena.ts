const ALIGNMENT = 64;

/** How many holes of a size class are tried. Looking at all of them would make planning quadratic. */
const MAX_PROBES = 8;

export interface Block {
  readonly offset: number;
  readonly size: number;
}

export function aligned(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

function sizeClass(size: number): number {
  return Math.floor(Math.log2(size));
}

/** Hands out offsets, and uses freed ones again. Neighbouring holes are joined. */
export class Arena {
  byteLength = 0;
  readonly #holesByStart = new Map<number, Block>();
  readonly #holesByEnd = new Map<number, Block>();
  readonly #holesByClass: (Set<Block> | undefined)[] = [];

  allocate(bytes: number): Block {
    const size = aligned(bytes);
    // A hole at the very end will do even if it is too small, because the arena can grow.
    const hole = this.#findHole(size) ?? this.#holesByEnd.get(this.byteLength);
    const offset = hole?.offset ?? this.byteLength;
    if (hole !== undefined) {
      this.#removeHole(hole);
      if (hole.size > size) this.#addHole({ offset: offset + size, size: hole.size - size });
    }
    this.byteLength = Math.max(this.byteLength, offset + size);
    return { offset, size };
  }

  free({ offset, size }: Block): void {
    const before = this.#holesByEnd.get(offset);
    const after = this.#holesByStart.get(offset + size);
    if (before !== undefined) this.#removeHole(before);
    if (after !== undefined) this.#removeHole(after);
    this.#addHole({ offset: before?.offset ?? offset, size: (before?.size ?? 0) + size + (after?.size ?? 0) });
  }

  #findHole(size: number): Block | undefined {
    for (const holes of this.#holesByClass.slice(sizeClass(size))) {
      let probes = 0;
      for (const hole of holes ?? []) {
        if (hole.size >= size) return hole;
        if (++probes === MAX_PROBES) break;
      }
    }
    return undefined;
  }

  #addHole(hole: Block): void {
    this.#holesByStart.set(hole.offset, hole);
    this.#holesByEnd.set(hole.offset + hole.size, hole);
    const index = sizeClass(hole.size);
    this.#holesByClass[index] = (this.#holesByClass[index] ?? new Set<Block>()).add(hole);
  }

  #removeHole(hole: Block): void {
    this.#holesByStart.delete(hole.offset);
    this.#holesByEnd.delete(hole.offset + hole.size);
    this.#holesByClass[sizeClass(hole.size)]?.delete(hole);
  }
}
