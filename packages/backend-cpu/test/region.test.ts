import type { Node } from '@haft/compiler';
import type { ProgramBuilder } from '@haft/compiler/internal';
import { elementCount } from '@haft/core/internal';
import fc from 'fast-check';
import { test } from 'vitest';
import { expectSameAsReference, forAll, pick, type Random, randomFrom, smallValues } from './harness.js';

const sizes = fc.constantFrom(1, 2, 3, 5, 8, 17, 64, 130, 1025, 3000);
const shapes = fc.array(sizes, { minLength: 1, maxLength: 4 }).filter((shape) => elementCount(shape) <= 400_000);

function randomStep(p: ProgramBuilder, random: Random, values: readonly Node[]): Node {
  const [a, b, c] = [pick(random, values), pick(random, values), pick(random, values)];
  const steps = [
    (): Node => p.add(a, b),
    (): Node => p.sub(a, b),
    (): Node => p.mul(a, b),
    (): Node => p.add(p.mul(a, b), c),
    (): Node => p.add(p.mul(a, 2), p.mul(b, -3)),
    (): Node => p.max(a, 0),
    (): Node => p.neg(a),
    (): Node => p.select(p.less(a, b), c, a),
    (): Node => p.select(p.greater(a, 0), b, 0),
    (): Node => p.cast(p.cast(a, 'int64'), a.dtype),
  ];
  return pick(random, steps)();
}

test.each(['float32', 'float64', 'int16'] as const)('fused %s steps over broadcasts match the reference', (dtype) => {
  forAll(shapes, 60, (shape, random) => {
    const broadcast = (): number[] => shape.map((size) => (random() < 0.5 ? 1 : size));
    const inputs = [shape, broadcast(), broadcast(), []].map((each) => smallValues(random, dtype, each, 0.01));
    expectSameAsReference(inputs, (p, ...nodes) => {
      const values = [...nodes];
      for (let i = 0; i < 8; i++) values.push(randomStep(p, random, values));
      return [pick(random, values), pick(random, values), values[values.length - 1]];
    });
  });
});

test('transposed, reversed and sliced loads match the reference', () => {
  forAll(shapes, 60, (shape, random) => {
    const axes = shape.map((_, axis) => axis);
    const padded = shape.map((size) => size + 1);
    const inputs = [shape.toReversed(), shape, padded].map((each) => smallValues(random, 'float32', each));
    expectSameAsReference(inputs, (p, a, b, c) => {
      const starts = shape.map(() => 1);
      return p.add(p.mul(p.transpose(a, axes.toReversed()), p.reverse(b, axes)), p.slice(c, starts, shape));
    });
  });
});

test('a region with hundreds of live values matches the reference', () => {
  const random = randomFrom(5);
  const inputs = Array.from({ length: 300 }, () => smallValues(random, 'float32', [3001]));
  expectSameAsReference(inputs, (p, ...nodes) => {
    const squares = nodes.map((x) => p.mul(x, x));
    return squares.reduceRight((total, square) => p.add(total, square));
  });
});
