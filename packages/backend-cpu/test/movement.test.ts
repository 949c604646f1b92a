import { cpuDevice } from '@haft/backend-cpu';
import type { DType, HostTensor, Shape } from '@haft/core';
import { elementCount, encodeNumbers, numbersOf } from '@haft/core/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  expectSameAsReference,
  filled,
  forAll,
  MOVABLE,
  pick,
  programOf,
  type Random,
  REALS,
  runOn,
  smallValues,
  wildValues,
} from './harness.js';

const sizes = fc.constantFrom(0, 1, 1, 2, 3, 7, 9, 17, 40, 300);

function shapes(rank: number): fc.Arbitrary<number[]> {
  return fc.array(sizes, { minLength: rank, maxLength: rank }).filter((shape) => elementCount(shape) < 120_000);
}

/** Some are out of range on either side. */
function indices(random: Random, shape: Shape, limit: number): HostTensor {
  return filled(pick<DType>(random, ['int32', 'int64']), shape, () => Math.floor(random() * (limit + 2)) - 1);
}

describe.each(MOVABLE)('on %s', (dtype) => {
  test('views match the reference', () => {
    forAll(shapes(3), 15, (shape, random) => {
      const halves = shape.map((size) => Math.ceil(size / 2));
      expectSameAsReference([wildValues(random, dtype, shape)], (p, x) => [
        p.transpose(x, [2, 1, 0]),
        p.transpose(x, [0, 2, 1]),
        p.transpose(x, [1, 0, 2]),
        p.reverse(x, [0, 2]),
        p.slice(x, [0, 0, 0], halves, [2, 2, 2]),
        p.broadcastTo(p.reshape(x, [1, ...shape, 1]), [2, ...shape, 2]),
      ]);
    });
  });

  test('pad and concat match the reference', () => {
    forAll(shapes(3), 15, ([rows, a, b], random) => {
      const inputs = [[rows, a], [rows, b], []].map((shape) => wildValues(random, dtype, shape));
      expectSameAsReference(inputs, (p, x, y, fill) => [
        p.pad(x, fill, [rows + 3, a + 2], [1, 2]),
        p.pad(x, fill, [2 * rows + 1, 3 * a + 1], [1, 0], [2, 3]),
        p.concat([x, y, x], 1),
        p.concat([y, y], 0),
      ]);
    });
  });

  test('gather and scatter match the reference', () => {
    forAll(shapes(4), 15, ([batch, n, inner, m], random) => {
      const inputs = [
        wildValues(random, dtype, [batch, n, inner]),
        indices(random, [batch, m], n),
        wildValues(random, dtype, [batch, m, inner]),
      ];
      expectSameAsReference(inputs, (p, x, at, updates) => [
        p.gather(x, at, 1, 1),
        p.gather(x, at, 2, 1),
        p.scatter('replace', x, at, updates, 1),
      ]);
    });
  });
});

test.each(REALS)('scatter combines %s as the reference does', (dtype) => {
  forAll(shapes(3), 15, ([n, inner, m], random) => {
    const inputs = [
      smallValues(random, dtype, [n, inner], 0.02),
      indices(random, [m], n),
      filled(dtype, [m, inner], () => pick(random, [-1, 1, 1, 1, 2])),
    ];
    expectSameAsReference(inputs, (p, x, at, updates) =>
      (['add', 'mul', 'max', 'min'] as const).map((combine) => p.scatter(combine, p.add(x, x), at, updates)),
    );
  });
});

test('large moves, which threads share, match the reference', () => {
  forAll(fc.constantFrom(600, 1025), 2, (n, random) => {
    const inputs = [wildValues(random, 'float32', [n, 700]), indices(random, [n], n)];
    expectSameAsReference(inputs, (p, x, at) => [
      p.transpose(x, [1, 0]),
      p.concat([x, x], 1),
      p.pad(x, p.scalar(1, 'float32'), [n + 1, 701], [1, 1]),
      p.gather(x, at, 0),
      p.scatter('replace', x, at, p.neg(x)),
    ]);
  });
});

test.each(['int32', 'int64'] as const)('iota counts in %s', (dtype) => {
  expectSameAsReference([], (p) => [1, 17, 500_000].map((length) => p.iota([length], 0, dtype)));
});

test('philox matches the reference, also where the counter carries', () => {
  forAll(fc.constantFrom(1, 15, 17, 30_000), 8, (rows, random) => {
    const counter = encodeNumbers([2n ** 64n - 9n, pick(random, [5n, 2n ** 64n - 1n])], 'uint64', [2]);
    expectSameAsReference([wildValues(random, 'uint64', [1]), counter], (p, ...operands) =>
      p.emit('philox', {}, operands, { dtype: 'uint32', shape: [rows, 4] }),
    );
  });
});

test('a check throws its code and the first witness, and otherwise lets the run finish', () => {
  const values = (...numbers: bigint[]): HostTensor[] => [encodeNumbers(numbers, 'int64', [3])];
  const program = programOf(values(0n, 0n, 0n), (p, x) => {
    p.check(p.less(x, 0), 'index {} is negative.', x, 'OUT_OF_RANGE');
    return p.add(x, 1);
  });
  expect(() => runOn(cpuDevice(), program, values(1n, -(2n ** 62n) - 1n, -3n))).toThrow(
    expect.objectContaining({ code: 'OUT_OF_RANGE', message: 'index -4611686018427387905 is negative.' }),
  );
  expect(numbersOf(runOn(cpuDevice(), program, values(1n, 2n, 3n))[0])).toEqual([2, 3, 4]);
});
