// The kernel that `schedule` makes of reductions and their neighbours, for a device that asks for it.

import type { Shape } from '@haft/core';
import type { Layout, Reduction } from '../../primitives.js';
import type { Region, Slot } from '../types.js';

/**
 * A value that exists only for the current block of rows, in one of the kernel's `buffers`. It is addressed as if all
 * of it were there, and a stage touches only the part that belongs to the row that it computes.
 */
export interface BlockSlot {
  readonly buffer: number;
}

export type StageSlot = Slot | BlockSlot;

/** Float32 matrices. The last two axes are those of a matrix, and one of their strides is 1. */
export interface Matrices extends Layout {
  readonly slot: StageSlot;
  readonly shape: Shape;
}

/** Row `r` of a value with `count` elements is the elements from `r * count / rows` on. */
export type Stage =
  | { readonly kind: 'region'; readonly region: Region<StageSlot> }
  /** Float32. `rowReduce` is `[rows, columns] -> [rows]`, and `columnSum` is `[rows, columns] -> [columns]`. */
  | {
      readonly kind: 'rowReduce' | 'columnSum';
      readonly combine: Reduction;
      readonly columns: number;
      readonly x: StageSlot;
      readonly result: StageSlot;
    }
  /**
   * `rowProduct` is `result = a b`, where the kernel's rows are those of all of `a`, and of `result`.
   * `summedProduct` is `result = aᵀ b`, where they are those of `a` and of `b`.
   */
  | {
      readonly kind: 'rowProduct' | 'summedProduct';
      readonly a: Matrices;
      readonly b: Matrices;
      readonly result: Matrices;
    };

/**
 * Stages that each need only the same row of the stages before them, such as those of a softmax or of attention. So a
 * device can take a block of rows through all of them while it is in cache.
 */
export interface RowsKernel {
  readonly kind: 'rows';
  /** At least 2. */
  readonly rows: number;
  /** The bytes that each buffer holds for one row. */
  readonly buffers: readonly number[];
  readonly stages: readonly Stage[];
}
