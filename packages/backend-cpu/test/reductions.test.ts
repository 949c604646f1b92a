import { cpuDevice } from '@haft/backend-cpu';
import { elementCount, numbersOf } from '@haft/core/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  expectSameAsReference,
  filled,
  forAll,
  pick,
  programOf,
  REALS,
  randomFrom,
  runOn,
  smallValues,
  wildValues,
} from './harness.js';

const shapes = fc
  .tuple(
    fc.constantFrom(1, 2, 50),
    fc.constantFrom(0, 2, 7, 15, 16, 17, 65, 128, 129, 257, 2049, 20_000),
    fc.constantFrom(1, 1, 2, 9, 32, 257, 1030),
  )
  .filter((shape) => elementCount(shape) < 150_000);

describe.each(REALS)('on %s', (dtype) => {
  const runs = dtype === 'float32' ? 60 : 12;

  test('reduce and scan match the reference', () => {
    forAll(shapes, runs, (shape, random) => {
      const x = smallValues(random, dtype, shape, pick(random, [0, 0.5 / (shape[1] + 1)]));
      const signs = filled(dtype, shape, () => pick(random, [1, -1]));
      const [exclusive, reverse] = [random() < 0.5, random() < 0.5];
      expectSameAsReference([x, signs], (p, values, factors) =>
        (['add', 'mul', 'max', 'min'] as const).flatMap((combine) => {
          const operand = combine === 'mul' ? factors : values;
          return [p.reduce(combine, operand, [1]), p.scan(operand, 1, { combine, exclusive, reverse })];
        }),
      );
    });
  });

  test('argReduce and argSort match the reference, with ties and NaN', () => {
    forAll(shapes, runs, ([outer, n, inner], random) => {
      const x = pick(random, [smallValues, wildValues])(random, dtype, [outer, n + 1, inner]);
      expectSameAsReference([x], (p, values) => [
        p.argReduce('max', values, 1),
        p.argReduce('min', values, 1),
        p.argSort(p.reshape(values, [outer * inner, n + 1]), random() < 0.5),
        ...[1, 3, n >> 1, n + 1].map((count) =>
          p.argSort(p.reshape(values, [outer * inner, n + 1]), true, Math.min(count, n + 1)),
        ),
      ]);
    });
  });
});

test('max and min find a NaN wherever it lies', () => {
  const diagonal = filled('float32', [150, 150], (index) => (index % 151 === 0 ? NaN : index));
  expectSameAsReference([diagonal], (p, x) =>
    [0, 1].flatMap((axis) => [p.reduce('max', x, [axis]), p.reduce('min', x, [axis])]),
  );
});

test.each([1, 3])('a float32 sum of four million terms in %i columns stays accurate', (columns) => {
  const rows = 4_000_000;
  const x = { dtype: 'float32', shape: [rows, columns], data: new Float32Array(rows * columns).fill(0.1) } as const;
  const program = programOf([x], (p, values) => p.sum(values, [0]));
  for (const sum of numbersOf(runOn(cpuDevice(), program, [x])[0])) {
    expect(Math.abs(sum / (rows * Math.fround(0.1)) - 1)).toBeLessThan(1e-6);
  }
});

test('large reductions, which threads share, match the reference', () => {
  const x = smallValues(randomFrom(2), 'float32', [700, 1100]);
  expectSameAsReference([x], (p, values) => [[0], [1], [0, 1]].map((axes) => p.sum(values, axes)));
});
