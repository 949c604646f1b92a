// A sparse, immutable array of handles. A changed copy shares all but one path with the original, so a loop that sets
// or pushes n elements takes O(n log n) time however many of its earlier lists a tape still holds.

import type { ImmediateExecutionTensorHandle } from '@haft/core';
import { RefCounted, unrefAll } from '@haft/core/internal';

export type Element = ImmediateExecutionTensorHandle;

const WIDTH = 16;

/** At height 0 a child is an element, and above that a node. Each node holds a reference to its children. */
type Child = Node | Element | undefined;

class Node extends RefCounted {
  constructor(readonly children: readonly Child[]) {
    super();
  }

  protected override destroy(): void {
    unrefAll(this.children);
  }
}

function childrenOf(node: Child): readonly Child[] {
  return (node as Node | undefined)?.children ?? [];
}

/** Takes over the children's references. A node with none is left out. */
function nodeOf(children: readonly Child[]): Node | undefined {
  return children.some((child) => child !== undefined) ? new Node(children) : undefined;
}

/** Builds a node child by child, and frees what it has made if that fails. */
function buildNode(make: (slot: number) => Child): Node | undefined {
  const children: Child[] = [];
  try {
    for (let slot = 0; slot < WIDTH; slot++) children.push(make(slot));
  } catch (error) {
    unrefAll(children);
    throw error;
  }
  return nodeOf(children);
}

/** The operations that make a trie return a new one, which the caller releases. They only borrow their arguments. */
export class Trie {
  static empty(): Trie {
    return new Trie(undefined, 1);
  }

  /** The root covers the indices below `capacity`, a power of the width. At capacity 1 it is the element itself. */
  private constructor(
    private readonly root: Child,
    private readonly capacity: number,
  ) {}

  release(): void {
    this.root?.unref();
  }

  share(): Trie {
    return new Trie(this.root?.ref(), this.capacity);
  }

  /** Only lent. */
  get(index: number): Element | undefined {
    if (index >= this.capacity) return undefined;
    let child = this.root;
    for (let span = this.capacity / WIDTH; span >= 1; span /= WIDTH) {
      child = childrenOf(child)[Math.floor(index / span) % WIDTH];
    }
    return child as Element | undefined;
  }

  /** Some element that is set. Only lent. */
  any(): Element | undefined {
    let child = this.root;
    while (child instanceof Node) child = child.children.find((each) => each !== undefined);
    return child;
  }

  /** `undefined` clears the place. */
  with(index: number, element: Element | undefined): Trie {
    const replace = (node: Child, span: number): Child => {
      if (span < 1) return element?.ref();
      const path = Math.floor(index / span) % WIDTH;
      const children = childrenOf(node);
      return buildNode((slot) => (slot === path ? replace(children[slot], span / WIDTH) : children[slot]?.ref()));
    };
    return this.#widened(index + 1, ({ root, capacity }) => new Trie(replace(root, capacity / WIDTH), capacity));
  }

  /** Without the elements from `length` on. */
  truncated(length: number): Trie {
    const cut = (node: Child, start: number, span: number): Child => {
      if (node === undefined || start >= length) return undefined;
      if (start + span <= length) return node.ref();
      return buildNode((slot) => cut(childrenOf(node)[slot], start + (slot * span) / WIDTH, span / WIDTH));
    };
    return new Trie(cut(this.root, 0, this.capacity), this.capacity);
  }

  /** `transform` gives a new reference for each element that is set. */
  map(transform: (element: Element) => Element): Trie {
    const visit = (child: Child): Child =>
      child instanceof Node ? buildNode((slot) => visit(child.children[slot])) : child && transform(child);
    return new Trie(visit(this.root), this.capacity);
  }

  /** The elements of both. `combine` gives a new reference where both have one; the rest costs nothing. */
  merge(other: Trie, combine: (a: Element, b: Element) => Element): Trie {
    const visit = (a: Child, b: Child): Child => {
      if (a === undefined || b === undefined) return (a ?? b)?.ref();
      if (a instanceof Node) return buildNode((slot) => visit(a.children[slot], childrenOf(b)[slot]));
      return combine(a, b as Element);
    };
    const capacity = Math.max(this.capacity, other.capacity);
    return this.#widened(capacity, (a) => other.#widened(capacity, (b) => new Trie(visit(a.root, b.root), capacity)));
  }

  /** Lends `use` this trie with room for `length` elements. */
  #widened(length: number, use: (trie: Trie) => Trie): Trie {
    if (length <= this.capacity) return use(this);
    const wider = new Trie(nodeOf([this.root?.ref()]), this.capacity * WIDTH);
    try {
      return wider.#widened(length, use);
    } finally {
      wider.release();
    }
  }
}
