import type { DType, PartialShape, TensorSpec } from '@haft/core';
import {
  areCompatible,
  formatShape,
  formatType,
  invalidArgument,
  isFullyKnown,
  isOpaque,
  RefCounted,
} from '@haft/core/internal';
import type { Host } from '../define/host.js';
import { mergeDim, mergeDims } from '../define/shapes.js';
import { buildOps, type OpBuilder } from '../gradients/op-builder.js';
import { type Element, Trie } from './trie.js';

/** Runs ops on the host's context, for one result, which is the caller's. */
export function runOps(host: Host, build: (g: OpBuilder) => unknown): Element {
  return buildOps(host.context, (g) => [build(g) as Element])[0];
}

export function mergeShapes(a: PartialShape, b: PartialShape): PartialShape {
  return a === null || b === null ? (a ?? b) : mergeDims(a, b, 'the element shapes');
}

/** What a `variant` tensor stands for: an immutable list of tensors. An element that was never set reads as zeros. */
export class TensorList extends RefCounted {
  /** Takes over `elements`. */
  constructor(
    readonly spec: TensorSpec,
    readonly length: number,
    readonly elements: Trie = Trie.empty(),
    /** -1 if there is no limit. */
    readonly maxLength: number = -1,
  ) {
    super();
  }

  /** The list behind a handle, whose elements must be of `dtype` if that is given. */
  static of(handle: Element, dtype?: DType): TensorList {
    const list = handle.payload;
    if (!(list instanceof TensorList)) throw invalidArgument('the variant is not a tensor list.');
    if (dtype !== undefined && dtype !== list.spec.dtype)
      throw invalidArgument(`the list holds ${list.spec.dtype}, not ${dtype}.`);
    return list;
  }

  /** The sum, element by element, which is how the gradients of a list add up. */
  static sum(host: Host, handles: readonly Element[]): TensorList {
    const [first, ...rest] = handles.map((handle) => TensorList.of(handle));
    const add = (a: Element, b: Element): Element => runOps(host, (g) => g.op('AddN', [a, b]));
    let total = first.elements.share();
    for (const { length, elements } of rest) {
      const previous = total;
      try {
        mergeDim(first.length, length, 'the lengths of the lists');
        total = previous.merge(elements, add);
      } finally {
        previous.release();
      }
    }
    return first.derive(first.length, total);
  }

  /** A handle that takes over this list. */
  wrap(host: Host): Element {
    return host.wrap('variant', this, this.spec);
  }

  /** A list of the same type with other contents, which it takes over. */
  derive(length: number, elements: Trie): TensorList {
    return new TensorList(this.spec, length, elements, this.maxLength);
  }

  checkIndex(index: number): void {
    if (index < 0 || index >= this.length)
      throw invalidArgument(`index ${index} is not in a list of length ${this.length}.`);
  }

  /** A list with elements set at the given indices, grown as far as they need. */
  with(entries: readonly (readonly [number, Element])[]): TensorList {
    let length = this.length;
    for (const [index, element] of entries) {
      if (index < 0) throw invalidArgument(`index ${index} is negative.`);
      if (element.dtype !== this.spec.dtype || !areCompatible(element.shape, this.spec.shape)) {
        throw invalidArgument(`a list of ${formatType(this.spec)} cannot hold ${formatType(element)}.`);
      }
      length = Math.max(length, index + 1);
    }
    if (this.maxLength >= 0 && length > this.maxLength)
      throw invalidArgument(`the list is full, at ${this.maxLength} elements.`);
    let elements = this.elements.share();
    for (const [index, element] of entries) {
      const previous = elements;
      elements = previous.with(index, element);
      previous.release();
    }
    return this.derive(length, elements);
  }

  resized(length: number): TensorList {
    if (length < 0) throw invalidArgument(`the length must not be negative, but is ${length}.`);
    return this.derive(length, this.elements.truncated(length));
  }

  /** The shape of an element that was never set: what the list and `hint` say, or failing that, another element's. */
  zeroShape(hint: PartialShape): readonly number[] {
    const declared = mergeShapes(this.spec.shape, hint);
    const shape = isFullyKnown(declared) ? declared : mergeShapes(declared, this.elements.any()?.shape ?? null);
    if (isFullyKnown(shape) && !isOpaque(this.spec.dtype)) return shape;
    throw invalidArgument(`an element was never set, and its shape ${formatShape(shape)} is not known in full.`);
  }

  /** The element at `index`, made in `g` if it was never set. Only lent. */
  at(g: OpBuilder, index: number, hint: PartialShape): Element {
    this.checkIndex(index);
    return this.elements.get(index) ?? (g.zeros(this.zeroShape(hint), this.spec.dtype) as Element);
  }

  /** The gradient of a list that nothing depends on. Lists within it keep their lengths. */
  zerosLike(host: Host): TensorList {
    if (this.spec.dtype !== 'variant') return new TensorList(this.spec, this.length);
    const zeroed = this.elements.map((inner) => runOps(host, (g) => g.zerosLike(inner)));
    return new TensorList(this.spec, this.length, zeroed);
  }

  protected override destroy(): void {
    this.elements.release();
  }
}
