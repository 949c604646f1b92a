import { cpuDevice } from '@haft/backend-cpu';
import type { Node } from '@haft/compiler';
import { optimize, type ProgramBuilder, scheduleInSteps, withoutPauses } from '@haft/compiler/internal';
import type { HostTensor, Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  type Build,
  expectSameAsReference,
  filled,
  forAll,
  pick,
  programOf,
  type Random,
  randomFrom,
  runOn,
  smallValues,
} from './harness.js';

const ROUNDING = { relative: 1e-4, absolute: 1e-4 };

function uniform(random: Random, shape: Shape): HostTensor {
  return filled('float32', shape, () => 2 * random() - 1);
}

function kernelsOf(inputs: readonly HostTensor[], build: Build): string[] {
  const program = optimize(programOf(inputs, build));
  return withoutPauses(scheduleInSteps(program, { fusesRows: true })).kernels.map(({ kind }) => kind);
}

function softmax(p: ProgramBuilder, x: Node): Node {
  const last = [x.shape.length - 1];
  const weights = p.exp(p.sub(x, p.reduce('max', x, last, true)));
  return p.div(weights, p.sum(weights, last, true));
}

function layerNorm(p: ProgramBuilder, x: Node, scale: Node): Node {
  const mean = (of: Node): Node => p.div(p.sum(of, [1], true), x.shape[1]);
  const centred = p.sub(x, mean(x));
  return p.mul(p.mul(centred, p.unary('rsqrt', p.add(mean(p.mul(centred, centred)), 1e-3))), scale);
}

describe('rows', () => {
  const shapes = fc
    .tuple(fc.constantFrom(2, 3, 17, 64, 65, 300, 1100), fc.constantFrom(2, 7, 16, 33, 64, 130, 1025, 5000))
    .filter((shape) => elementCount(shape) <= 40_000);

  /** Sums of small whole numbers are exact in any order, and clamping keeps them small. */
  function randomStep(p: ProgramBuilder, random: Random, values: readonly Node[], shape: Shape): Node {
    const [a, b] = [pick(random, values), pick(random, values)];
    const whole = p.broadcastTo(a, shape);
    const steps = [
      (): Node => p.add(a, b),
      (): Node => p.mul(a, b),
      (): Node => p.select(p.less(a, b), b, p.neg(a)),
      (): Node => p.sum(whole, [1], true),
      (): Node => p.sub(b, p.sum(whole, [1], true)),
      (): Node => p.reduce(pick(random, ['max', 'min'] as const), whole, [1], true),
      (): Node => p.sum(whole, [0], true),
      (): Node => p.reverse(whole, [pick(random, [0, 1])]),
      (): Node => p.sliceAxis(whole, 1, 1, 1),
      // The region then has axes that a row ends in the middle of.
      (): Node => p.add(p.reshape(p.transpose(whole, [1, 0]), shape), b),
      (): Node => p.cast(p.cast(a, 'float64'), 'float32'),
    ];
    const result = pick(random, steps)();
    return random() < 0.5 ? p.max(p.min(result, 3), -3) : p.binary('rem', result, 4);
  }

  test('random programs of steps and reductions match the reference, NaN and infinities included', () => {
    forAll(shapes, 120, (shape, random) => {
      const specials = pick(random, [0, 0.001]);
      const inputs = [shape, shape, [shape[0], 1], [1, shape[1]]].map((each) =>
        smallValues(random, 'float32', each, specials),
      );
      expectSameAsReference(inputs, (p, ...nodes) => {
        const values = [...nodes];
        for (let i = 0; i < 10; i++) values.push(randomStep(p, random, values.slice(-5), shape));
        return [pick(random, values), pick(random, values), ...values.slice(-2)];
      });
    });
  });

  test('softmax and layer norm match the reference', () => {
    forAll(shapes, 20, (shape, random) => {
      const inputs = [uniform(random, shape), uniform(random, [shape[1]])];
      expectSameAsReference(inputs, (p, x, scale) => [softmax(p, x), layerNorm(p, x, scale)], ROUNDING);
    });
  });

  test('a layer norm, a softmax of it and a sum of its columns are one kernel', () => {
    const random = randomFrom(1);
    const build: Build = (p, x, scale) => {
      const normalised = layerNorm(p, x, scale);
      return [p.sum(normalised, [0]), softmax(p, normalised)];
    };
    expect(kernelsOf([uniform(random, [100, 30]), uniform(random, [30])], build)).toEqual(['rows']);
  });

  test('a fused sum of a million rows keeps its accuracy', () => {
    const x = filled('float32', [1_000_000, 2], () => 0.1);
    const program = programOf([x], (p, input) => p.sum(p.mul(input, 2), [0]));
    const [sums] = runOn(cpuDevice(), program, [x]);
    for (const sum of sums.data as Float32Array) expect(Math.abs(sum / 200_000 - 1)).toBeLessThan(1e-5);
  });
});

describe('attention', () => {
  type Mask = 'none' | 'causal' | 'padding' | 'additive';

  interface Spelling {
    readonly batch: number;
    readonly heads: number;
    readonly queries: number;
    readonly keys: number;
    readonly depth: number;
    readonly mask: Mask;
    /** Computes each product after the softmax as the transpose of the swapped one, as an einsum may. */
    readonly swaps: boolean;
  }

  const spellings = fc.record({
    batch: fc.constantFrom(1, 2),
    heads: fc.constantFrom(2, 3),
    queries: fc.constantFrom(1, 4, 7, 33, 70),
    keys: fc.constantFrom(2, 9, 33, 70, 330),
    depth: fc.constantFrom(2, 8, 19, 70),
    mask: fc.constantFrom<Mask>('none', 'causal', 'padding', 'additive'),
    swaps: fc.boolean(),
  });
  const quickSpellings = spellings.filter(({ queries, keys, depth }) => queries * keys * depth < 100_000);

  function masked(p: ProgramBuilder, scores: Node, mask: Mask): Node {
    const [query, key] = [2, 3].map((axis) => p.iota(scores.shape, axis));
    if (mask === 'causal') return p.select(p.lessEqual(key, query), scores, -Infinity);
    if (mask === 'padding') return p.select(p.less(key, p.add(p.iota(scores.shape, 0), 2)), scores, -1e30);
    return mask === 'none' ? scores : p.add(scores, p.mul(p.cast(p.less(query, key), 'float32'), -1e9));
  }

  /** The result, and with `dy` the gradients. Every input and output is `[batch, length, heads, depth]`. */
  function attention({ mask, swaps }: Spelling): Build {
    return (p, ...inputs) => {
      const swapHeads = (x: Node): Node => p.transpose(x, [0, 2, 1, 3]);
      const times = (a: Node, b: Node, transposeA = false): Node =>
        swapHeads(swaps ? p.transpose(p.matmul(b, a, true, !transposeA), [0, 1, 3, 2]) : p.matmul(a, b, transposeA));
      const [q, k, v, dy] = inputs.map(swapHeads);
      const weights = softmax(p, masked(p, p.mul(p.matmul(q, k, false, true), 0.5), mask));
      const y = times(weights, v);
      if (dy === undefined) return y;
      const byWeights = p.matmul(dy, v, false, true);
      const byValues = times(weights, dy, true);
      const byScores = p.mul(weights, p.sub(byWeights, p.sum(p.mul(byWeights, weights), [3], true)));
      return [y, byValues, times(byScores, k), p.mul(times(byScores, q, true), 0.5)];
    };
  }

  function inputsOf({ batch, heads, queries, keys, depth }: Spelling, random: Random): HostTensor[] {
    return [queries, keys, keys, queries].map((length) => uniform(random, [batch, length, heads, depth]));
  }

  test('matches the reference forwards and backwards, in every spelling', () => {
    forAll(quickSpellings, 50, (spelling, random) => {
      const inputs = inputsOf(spelling, random);
      expectSameAsReference(random() < 0.3 ? inputs.slice(0, 3) : inputs, attention(spelling), ROUNDING);
    });
  });

  const CAUSAL: Spelling = { batch: 2, heads: 2, queries: 70, keys: 70, depth: 9, mask: 'causal', swaps: false };

  test.each([0, 1, 2, 3])('a NaN in input %i reaches all that it would without fusion, masked or not', (index) => {
    for (const position of [0, 2 * 70 * 2 * 9 - 1]) {
      const inputs = inputsOf(CAUSAL, randomFrom(index));
      inputs[index].data[position] = NaN;
      expectSameAsReference(inputs, attention(CAUSAL), ROUNDING);
    }
  });

  test.each([false, true])('is one kernel, which copies no head (swapped: %s)', (swaps) => {
    const spelling = { ...CAUSAL, mask: 'none', swaps } as const;
    expect(kernelsOf(inputsOf(spelling, randomFrom(1)).slice(0, 3), attention(spelling))).toEqual(['rows']);
  });
});
