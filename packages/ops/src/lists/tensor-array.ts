import type { DType, PartialShape, Shape } from '@haft/core';
import { invalidArgument, RefCounted, unrefAll } from '@haft/core/internal';
import type { Host } from '../define/host.js';
import type { OpBuilder } from '../gradients/op-builder.js';
import { TensorList } from './tensor-list.js';
import type { Element } from './trie.js';

/** TensorFlow 1's list, which changes in place. It serves as its tensor arrays and its stacks. */
export class TensorArray extends RefCounted {
  private readonly gradients = new Map<string, TensorArray>();

  /** Takes over `list` and `forward`, which holds the values whose gradients this array adds up. */
  constructor(
    public list: TensorList,
    private readonly grows: boolean,
    private readonly forward?: TensorList,
    /** The axes that each gradient has before those of its value. */
    private readonly batchShape: Shape = [],
  ) {
    super();
  }

  /** The array behind a handle, whose elements must be of `dtype` if that is given. */
  static of(handle: Element, dtype?: DType): TensorArray {
    const array = handle.payload;
    if (!(array instanceof TensorArray)) throw invalidArgument('the resource is not a tensor array or a stack.');
    const held = array.list.spec.dtype;
    if (dtype !== undefined && dtype !== held) throw invalidArgument(`the array holds ${held}, not ${dtype}.`);
    return array;
  }

  /** A handle that takes over the caller's reference. */
  wrap(host: Host): Element {
    return host.wrap('resource', this);
  }

  /** Takes over `list`. */
  replace(list: TensorList): void {
    this.list.unref();
    this.list = list;
  }

  /** Only lent. A gradient that nothing has added to is zero. */
  read(g: OpBuilder, index: number, hint: PartialShape): Element {
    const valueShape = this.forward?.elements.get(index)?.shape;
    return this.list.at(g, index, valueShape ? [...this.batchShape, ...valueShape] : hint);
  }

  write(g: OpBuilder, index: number, value: Element): void {
    if (!this.grows) this.list.checkIndex(index);
    const earlier = index >= 0 && index < this.list.length ? this.list.elements.get(index) : undefined;
    if (earlier !== undefined && this.forward === undefined) {
      throw invalidArgument(`index ${index} has already been written.`);
    }
    this.replace(this.list.with([[index, earlier ? (g.op('AddN', [earlier, value]) as Element) : value]]));
  }

  /** The array in which one backward pass, named `source`, adds up gradients. Only lent. */
  gradient(source: string, batchShape: Shape = []): TensorArray {
    const { spec, length } = this.list;
    const zeros = new TensorList({ dtype: spec.dtype, shape: spec.shape && [...batchShape, ...spec.shape] }, length);
    const array = this.gradients.get(source) ?? new TensorArray(zeros, false, this.list.ref(), batchShape);
    this.gradients.set(source, array);
    return array;
  }

  protected override destroy(): void {
    this.list.unref();
    this.forward?.unref();
    unrefAll(this.gradients.values());
  }
}
