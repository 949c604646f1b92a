// What convolution and pooling share: layouts, padding, and where a sliding window goes.

import type { Dims, PartialShape, Shape } from '@haft/core';
import { formatShape } from '@haft/core/internal';
import {
  attr,
  type Dim,
  freeDims,
  invalidArgument,
  type Lowering,
  mergeDim,
  type Node,
  type Operand,
  range,
  requireRank,
  shapeFrom,
} from '../define/index.js';

/** What every window over a volume is given. */
export const volumeAttrs = {
  strides: attr.ints(),
  padding: attr.oneOf(['SAME', 'VALID']),
  data_format: attr.oneOf(['NDHWC', 'NCDHW'], 'NDHWC'),
};

/** The sizes of an operand that must be of `rank`, which are all free if its rank is unknown. */
export function withRank(operand: Operand<PartialShape>, rank: number): Dims {
  requireRank(operand, rank);
  return operand.shape ?? freeDims(rank);
}

/** The `rank` sizes that an integer vector spells. */
export function sizesOfRank(sizes: Operand<PartialShape>, rank: number): Dims {
  const shape = shapeFrom(sizes) ?? freeDims(rank);
  mergeDim(shape.length, rank, `the length of ${sizes.name} and the one required`);
  return shape;
}

export interface WindowAttrs {
  readonly strides: readonly number[];
  readonly padding: 'SAME' | 'VALID' | 'EXPLICIT';
  readonly data_format: string;
  readonly dilations?: readonly number[];
  readonly explicit_paddings?: readonly number[];
}

/** The order of an image's axes. Primitives take channels last, so channels-first images are transposed around them. */
export class ImageLayout {
  readonly #channelsFirst: boolean;

  constructor(
    readonly rank: number,
    format: string,
  ) {
    this.#channelsFirst = format.startsWith('NC');
  }

  /** Per-axis values in the order batch, spatial axes, channels. */
  toLast<T>(values: readonly T[]): readonly T[] {
    return this.#channelsFirst ? [values[0], ...values.slice(2), values[1]] : values;
  }

  fromLast<T>(values: readonly T[]): readonly T[] {
    return this.#channelsFirst ? [values[0], values[this.rank - 1], ...values.slice(1, -1)] : values;
  }

  imageToLast(p: Lowering, image: Node): Node {
    return p.transpose(image, this.toLast(range(this.rank)));
  }

  imageFromLast(p: Lowering, image: Node): Node {
    return p.transpose(image, this.fromLast(range(this.rank)));
  }

  /** An attribute that has a positive number for each axis, with channels last. */
  perAxis(name: string, values: readonly number[]): readonly number[] {
    if (values.length !== this.rank || values.some((value) => value < 1 || value >= 2 ** 31)) {
      throw invalidArgument(`${name} must be ${this.rank} positive integers, not ${formatShape(values)}.`);
    }
    return this.toLast(values);
  }

  /** The same for an attribute that must be 1 on the batch and the channels: its spatial part. */
  spatial(name: string, values: readonly number[]): readonly number[] {
    const all = this.perAxis(name, values);
    if (all[0] !== 1 || all[this.rank - 1] !== 1) {
      throw invalidArgument(`${name} must be 1 for the batch and the channels, but is ${formatShape(values)}.`);
    }
    return all.slice(1, -1);
  }

  /** The amounts before and after each spatial axis, or undefined where they depend on the sizes. */
  fixedPadding({ padding, explicit_paddings: amounts = [] }: WindowAttrs): readonly (readonly number[])[] | undefined {
    if (padding !== 'EXPLICIT') {
      if (amounts.length > 0) throw invalidArgument(`explicit_paddings needs padding 'EXPLICIT', not '${padding}'.`);
      return padding === 'VALID' ? range(this.rank - 2).map(() => [0, 0]) : undefined;
    }
    const pairs = this.toLast(range(this.rank).map((axis) => amounts.slice(2 * axis, 2 * axis + 2)));
    const outer = [...pairs[0], ...pairs[this.rank - 1]];
    if (amounts.length !== 2 * this.rank || amounts.some((amount) => amount < 0) || outer.some(Boolean)) {
      const rule = `${this.rank} pairs, none negative, and zero for the batch and the channels`;
      throw invalidArgument(`explicit_paddings must be ${rule}, not ${formatShape(amounts)}.`);
    }
    return pairs.slice(1, -1);
  }
}

export interface Placement {
  /** The output's spatial sizes. */
  readonly sizes: Dims;
  /** Meaningful once all sizes are known. */
  readonly padBefore: Shape;
}

/** Slides a window that spans `spans` over spatial `sizes`. Without `padding`, it pads as `SAME` does. */
export function placeWindow(
  sizes: Dims,
  spans: Dims,
  strides: readonly number[],
  padding: readonly (readonly number[])[] | undefined,
): Placement {
  const placed = sizes.map((size, axis): [Dim, number] => {
    const [span, stride] = [spans[axis], strides[axis]];
    if (size === null) return [null, 0];
    if (padding === undefined) {
      const count = Math.ceil(size / stride);
      return [count, Math.floor(Math.max((count - 1) * stride + (span ?? 0) - size, 0) / 2)];
    }
    const [before, after] = padding[axis];
    if (span === null) return [null, before];
    const count = Math.trunc((size + before + after - span + stride) / stride);
    if (count < 0) throw invalidArgument(`a window of ${span} does not fit in ${size + before + after} positions.`);
    return [Math.abs(count), before];
  });
  return { sizes: placed.map(([size]) => size), padBefore: placed.map(([, before]) => before) };
}
