// The table from primitives to the code that emits them.

import type { Primitive } from '@haft/compiler';
import type { ElementwisePrimitive } from '@haft/compiler/internal';
import { convolution } from './conv.js';
import type { Emitter } from './emitter.js';
import { iota, philox } from './generate.js';
import { gather, scatter } from './indexing.js';
import { argReduce, reduce, scan } from './lines.js';
import { matmul } from './matmul.js';
import { concat, pad, view } from './move.js';
import { avgPool, avgPoolGrad, maxPool, maxPoolGrad, maxPoolSelect } from './pool.js';
import { argSort } from './sort.js';

/** These run on the next device down. */
export const DECLINED = ['fft', 'cholesky', 'lu', 'triangularSolve', 'qr', 'eigh', 'svd'] as const;

export type Emitted = Exclude<
  Primitive,
  ElementwisePrimitive | (typeof DECLINED)[number] | 'input' | 'constant' | 'reshape' | 'check'
>;

export const EMITTERS: { readonly [P in Emitted]: Emitter<P> } = {
  iota,
  philox,
  view,
  pad,
  concat,
  gather,
  scatter,
  reduce,
  argReduce,
  scan,
  argSort,
  matmul,
  conv: convolution,
  convInputGrad: convolution,
  convFilterGrad: convolution,
  maxPool,
  maxPoolGrad,
  maxPoolSelect,
  avgPool,
  avgPoolGrad,
};
