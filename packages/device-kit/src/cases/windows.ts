// Matrix products, convolutions and pooling.

import type { ConvParams, PoolParams } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import { dense, FLOATS, NUMBERS, small, spiked } from '../values.js';
import { type Case, type Cases, caseOf, family, operand, pairs } from './case.js';

/** `[batch, m, k, n]`: vectors on either side, a batch, ragged blocks, and sums of nothing. */
const PRODUCTS = [
  [1, 1, 9, 5],
  [1, 5, 9, 1],
  [3, 2, 3, 4],
  [1, 18, 35, 21],
  [2, 3, 0, 2],
  [1, 0, 3, 2],
];

function* matmulCases(): Iterable<Case> {
  for (const [dtype, [batch, m, k, n]] of pairs(NUMBERS, PRODUCTS)) {
    for (const [transposeA, transposeB] of pairs([false, true], [false, true])) {
      // Wide integers are slow to multiply on the reference device, so only short sums take them.
      const draw = k < 10 || FLOATS.includes(dtype) ? dense : small;
      const a = operand(dtype, transposeA ? [batch, k, m] : [batch, m, k], draw);
      const b = operand(dtype, transposeB ? [batch, n, k] : [batch, k, n], draw);
      yield caseOf('matmul', { transposeA, transposeB }, [a, b], { dtype, shape: [batch, m, n] }, 'mixed');
    }
  }
}

interface Convolution extends Partial<ConvParams> {
  readonly x: Shape;
  readonly filter: Shape;
  readonly y: Shape;
}

const CONVOLUTIONS: readonly Convolution[] = [
  { x: [2, 5, 6, 3], filter: [3, 3, 3, 4], y: [2, 5, 6, 4], padBefore: [1, 1] },
  { x: [1, 7, 8, 1], filter: [3, 2, 1, 5], y: [1, 4, 3, 5], strides: [2, 3], padBefore: [1, 0] },
  { x: [1, 7, 7, 2], filter: [2, 3, 2, 2], y: [1, 4, 5, 2], dilations: [3, 2], padBefore: [0, 2] },
  { x: [1, 3, 3, 17], filter: [1, 1, 17, 9], y: [1, 3, 3, 9] },
  { x: [2, 4, 4, 6], filter: [2, 2, 3, 4], y: [2, 3, 3, 4], groups: 2 },
  { x: [1, 5, 5, 3], filter: [3, 3, 1, 6], y: [1, 3, 3, 6], groups: 3, strides: [2, 2], padBefore: [1, 1] },
  { x: [1, 3, 4, 3, 2], filter: [2, 2, 2, 2, 3], y: [1, 3, 2, 2, 3], strides: [1, 2, 1], padBefore: [1, 0, 0] },
  { x: [0, 3, 3, 2], filter: [2, 2, 2, 2], y: [0, 2, 2, 2] },
];

function* convCases(primitive: 'conv' | 'convInputGrad' | 'convFilterGrad'): Iterable<Case> {
  for (const [dtype, { x, filter, y, ...given }] of pairs(NUMBERS, CONVOLUTIONS)) {
    const repeated = (value: number): number[] => new Array<number>(x.length - 2).fill(value);
    const params = { strides: repeated(1), dilations: repeated(1), padBefore: repeated(0), groups: 1, ...given };
    const roles = { conv: [x, filter, y], convInputGrad: [y, filter, x], convFilterGrad: [x, y, filter] };
    const [a, b, shape] = roles[primitive];
    const operands = [a, b].map((each) => operand(dtype, each, dense));
    yield caseOf(primitive, params, operands, { dtype, shape }, 'mixed');
  }
}

interface Pooling extends PoolParams {
  readonly x: Shape;
  readonly y: Shape;
}

const POOLINGS: readonly Pooling[] = [
  { x: [2, 4, 6, 19], y: [2, 2, 3, 19], window: [2, 2], strides: [2, 2], padBefore: [0, 0] },
  { x: [1, 5, 5, 2], y: [1, 5, 3, 2], window: [3, 3], strides: [1, 2], padBefore: [1, 1] },
  { x: [1, 7, 5, 1], y: [1, 2, 3, 1], window: [2, 2], strides: [3, 2], padBefore: [0, 0] },
  { x: [1, 3, 4, 3, 2], y: [1, 2, 2, 3, 2], window: [2, 2, 2], strides: [1, 2, 1], padBefore: [0, 0, 1] },
  { x: [0, 2, 2, 1], y: [0, 1, 1, 1], window: [2, 2], strides: [2, 2], padBefore: [0, 0] },
];

const POOLS = ['maxPool', 'maxPoolGrad', 'maxPoolSelect', 'avgPool', 'avgPoolGrad'] as const;

function* poolCases(primitive: (typeof POOLS)[number]): Iterable<Case> {
  const dtypes: readonly DType[] = primitive.startsWith('max') ? NUMBERS : FLOATS;
  for (const [dtype, { x, y, ...params }] of pairs(dtypes, POOLINGS)) {
    for (const draw of [spiked, dense]) {
      const image = operand(dtype, x, draw);
      const roles = {
        maxPool: { operands: [image], shape: y },
        maxPoolGrad: { operands: [image, operand(dtype, y, dense)], shape: x },
        maxPoolSelect: { operands: [image, operand(dtype, x, dense)], shape: y },
        avgPool: { operands: [image], shape: y },
        avgPoolGrad: { operands: [operand(dtype, y, draw)], shape: x },
      };
      const { operands, shape } = roles[primitive];
      yield caseOf(primitive, params, operands, { dtype, shape }, 'mixed');
    }
  }
}

export const WINDOW_CASES = {
  matmul: matmulCases,
  ...family(['conv', 'convInputGrad', 'convFilterGrad'], convCases),
  ...family(POOLS, poolCases),
} satisfies Cases<'matmul'>;
