// What `schedule` makes of a Program for a device that fuses: kernels in running order, over planned memory.

import type { DType, HostTensor, Shape } from '@haft/core';
import type { ElementwisePrimitive, Layout } from '../primitives.js';
import type { Node } from '../program.js';

/** Where a value's bytes lie during a run. Values that differ only by `reshape` have one location. */
export type Location =
  | { readonly space: 'input' | 'output' | 'constant'; readonly index: number }
  | { readonly space: 'arena'; readonly offset: number };

export interface Slot {
  readonly location: Location;
  readonly byteLength: number;
}

/** Fills a register from memory, through a layout over the region's shape. */
export interface Load<S = Slot> extends Layout {
  readonly slot: S;
  readonly dtype: DType;
}

export interface Step {
  readonly primitive: ElementwisePrimitive;
  /** Of the result. */
  readonly dtype: DType;
  readonly operands: readonly number[];
}

/** Writes a register to memory, densely. */
export interface Store<S = Slot> {
  readonly slot: S;
  readonly register: number;
}

/**
 * Elementwise steps over one index space, with no memory traffic between them. Registers are numbered through the
 * loads and then the steps, and each is written once.
 *
 * A store may share its bytes with a dense load of the same element size, by the memory plan or by a donation. So at
 * each position, a device must have finished with the loads before it stores over them.
 */
export interface Region<S = Slot> {
  /** Never empty of elements. Axes that every load walks as one are merged, so most regions have rank 1 or 2. */
  readonly shape: Shape;
  readonly loads: readonly Load<S>[];
  readonly steps: readonly Step[];
  readonly stores: readonly Store<S>[];
}

export interface RegionKernel {
  readonly kind: 'region';
  readonly region: Region;
}

/** Any primitive but `input`, `constant`, `reshape` and the elementwise ones. Only a `check` has an empty result. */
export interface PrimitiveKernel {
  readonly kind: 'primitive';
  /** Gives the parameters, and the types of the operands and the result. */
  readonly node: Node;
  readonly operands: readonly Slot[];
  /** Overlaps no operand, except that a `scatter` may be given its `base` to update in place. */
  readonly result: Slot;
  /**
   * On `matmul`, `conv` and `convInputGrad`: a region over as many elements as the result, whose first load and only
   * store are `result`, densely. The device applies it to each block of the result while that is still in cache.
   */
  readonly epilogue?: Region;
}

export type Kernel = RegionKernel | PrimitiveKernel;

/** A buffer that a run makes: location `output` at this index. */
export interface OutputBuffer {
  readonly byteLength: number;
  /** An input whose bytes it may take over, if nothing else refers to them. The kernels are right either way. */
  readonly donor?: number;
}

export interface Schedule<K = Kernel> {
  /** Every `check` comes before the first kernel that writes a buffer with a donor. */
  readonly kernels: readonly K[];
  readonly inputByteLengths: readonly number[];
  /** As the program gives them. */
  readonly weights: readonly number[];
  readonly constants: readonly HostTensor[];
  readonly buffers: readonly OutputBuffer[];
  /** For each of the program's outputs, the input, constant or buffer that it refers to. Several may share one. */
  readonly results: readonly { readonly space: 'input' | 'output' | 'constant'; readonly index: number }[];
  /** Arena offsets are multiples of 64. */
  readonly arenaByteLength: number;
}
