// A program as work for a GPU. It is plain data, made without a driver.

import type { Schedule } from '@haft/compiler/internal';
import type { DType, Shape, StatusCode } from '@haft/core';

/** Bytes that one stage writes and later ones read. */
export interface Value {
  readonly byteLength: number;
  /** Absent for a value that lives in the arena. */
  readonly home?: Schedule['results'][number];
}

/** A value taken as elements of one type, from the element at `offset`. */
export interface Span {
  readonly value: Value;
  readonly dtype: DType;
  readonly offset?: number;
}

export interface KernelSource {
  readonly family: string;
  /** Ends in a hash of the code, so one name is one kernel. */
  readonly name: string;
  /** CUDA C++ that follows the prelude. */
  readonly code: string;
}

/** A one-dimensional launch. The kernel's parameters are the pointers and then the sizes. */
export interface Launch {
  readonly kind: 'launch';
  readonly kernel: KernelSource;
  readonly blocks: number;
  readonly blockSize: number;
  readonly pointers: readonly Span[];
  readonly sizes: readonly number[];
}

/** Copies the first pointer's value to the second's, unless a donation has made them the same bytes. */
export interface Copy {
  readonly kind: 'copy';
  readonly pointers: readonly [from: Span, to: Span];
}

/** A `matmul` primitive for cuBLAS. */
export interface Product {
  readonly kind: 'product';
  readonly transposeA: boolean;
  readonly transposeB: boolean;
  readonly sizes: readonly [batch: number, m: number, n: number, k: number];
  readonly pointers: readonly [a: Span, b: Span, result: Span, workspace: Span];
}

/** What cuDNN can express: the padding is the same before and after. */
export interface ConvolutionProblem {
  readonly primitive: 'conv' | 'convInputGrad' | 'convFilterGrad';
  readonly dtype: DType;
  /** `[batch, …spatial, channels]`, as is `output`. */
  readonly image: Shape;
  /** `[out, …taps, in / groups]`. */
  readonly filter: Shape;
  readonly output: Shape;
  readonly strides: readonly number[];
  readonly dilations: readonly number[];
  readonly padding: readonly number[];
  readonly groups: number;
}

/** The algorithm that cuDNN has chosen for a problem. */
export interface PreparedConvolution {
  readonly id: number;
  readonly workspaceBytes: number;
}

export interface Convolution {
  readonly kind: 'convolution';
  readonly id: number;
  readonly pointers: readonly [image: Span, filter: Span, output: Span, workspace: Span];
}

export type Command = Launch | Copy | Product | Convolution;

export interface Check {
  readonly code: StatusCode;
  readonly message: string;
}

/** The checks of a plan. The host reads `status` after the first `commandCount` commands, and stops if one failed. */
export interface Checkpoint {
  readonly checks: readonly Check[];
  /** Two int64 for each check: whether it failed, and its witness. */
  readonly status: Value;
  readonly commandCount: number;
}

export interface Plan extends Pick<Schedule, 'inputByteLengths' | 'constants' | 'buffers' | 'results'> {
  readonly commands: readonly Command[];
  readonly checkpoint: Checkpoint | undefined;
  readonly arenaByteLength: number;
  readonly arenaOffsets: ReadonlyMap<Value, number>;
}

/** What a plan depends on besides its program. */
export interface Target {
  /** 90 for compute capability 9.0. */
  readonly architecture: number;
  /** Gives undefined for a problem that cuDNN refuses. */
  prepareConvolution(problem: ConvolutionProblem): PreparedConvolution | undefined;
  /** A kernel that handles this many elements indexes with 64 bits. The default leaves 32 bits room to overshoot. */
  readonly wideIndicesFrom?: number;
}
