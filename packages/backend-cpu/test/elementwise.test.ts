import { cpuDevice } from '@haft/backend-cpu';
import { BINARY, type BinaryPrimitive, COMPARISON, FLOAT_UNARY } from '@haft/compiler/internal';
import type { DType } from '@haft/core';
import { encodeNumbers, isFloat, numbersOf } from '@haft/core/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  CASTABLE,
  expectSameAsReference,
  FLOATS,
  filled,
  forAll,
  INTEGERS,
  LENGTHS,
  NUMBERS,
  programOf,
  REALS,
  randomFrom,
  runOn,
  smallValues,
  type Tolerance,
  wildValues,
} from './harness.js';

const lengths = fc.constantFrom(...LENGTHS);

function rounding(dtype: DType): Tolerance {
  return { relative: dtype === 'float64' ? 1e-13 : 1e-6 };
}

function dtypesOf(primitive: BinaryPrimitive): readonly DType[] {
  if (primitive === 'atan2') return FLOATS;
  if (primitive.startsWith('shift')) return INTEGERS;
  if (['and', 'or', 'xor'].includes(primitive)) return ['bool', ...INTEGERS];
  return ['add', 'mul', 'max', 'min'].includes(primitive) ? REALS : NUMBERS;
}

describe.each(FLOAT_UNARY)('%s', (primitive) => {
  test.each(FLOATS)('matches the reference on %s, special values included', (dtype) => {
    // lgamma has zeros, next to which only the absolute error can be small.
    const tolerance = primitive === 'lgamma' ? { ...rounding(dtype), absolute: 1e-13 } : rounding(dtype);
    forAll(lengths, 12, (length, random) => {
      expectSameAsReference([wildValues(random, dtype, [length])], (p, x) => p.unary(primitive, x), tolerance);
    });
  });

  test('keeps its relative accuracy over the whole range of float32', () => {
    const random = randomFrom(1);
    const sign = (): number => (random() < 0.5 ? -1 : 1);
    const draws = [
      (): number => sign() * 2 ** (253 * random() - 125),
      (): number => sign() * 2 ** (24 * random() - 7),
      (): number => sign() * 110 * random(),
      (): number => 1 + sign() * 2 ** (-24 * random()),
      (): number => (Math.round(50_000 * random()) * Math.PI) / 2,
    ];
    const x = filled('float32', [200_000], (index) => draws[index % draws.length]());
    expectSameAsReference([x], (p, input) => p.unary(primitive, input), rounding('float32'));
  });
});

test.each(['sin', 'tanh', 'expm1', 'log1p', 'erf', 'sqrt', 'round'] as const)('%s keeps the sign of zero', (name) => {
  const x = filled('float32', [34], (index) => (index % 2 === 0 ? 0 : -0));
  const program = programOf([x], (p, input) => p.unary(name, input));
  expect(numbersOf(runOn(cpuDevice(), program, [x])[0])).toEqual(numbersOf(x));
});

test.each(REALS)('neg, abs and not match the reference on %s', (dtype) => {
  forAll(lengths, 6, (length, random) => {
    expectSameAsReference([wildValues(random, dtype, [length])], (p, x) => [
      ...(dtype === 'bool' ? [] : [p.neg(x), p.abs(x)]),
      ...(isFloat(dtype) ? [] : [p.not(x)]),
    ]);
  });
});

describe.each(BINARY)('%s', (primitive) => {
  test.each(dtypesOf(primitive))('matches the reference on %s, with a scalar on either side', (dtype) => {
    const tolerance = primitive === 'pow' || primitive === 'atan2' ? rounding(dtype) : {};
    forAll(lengths, 8, (length, random) => {
      const inputs = [[length], [length], []].map((shape) => wildValues(random, dtype, shape));
      expectSameAsReference(
        inputs,
        (p, a, b, scalar) => [
          p.binary(primitive, a, b),
          p.binary(primitive, a, scalar),
          p.binary(primitive, scalar, b),
        ],
        tolerance,
      );
    });
  });
});

test.each([2, 3, 0.5, -1])('pow by the scalar %d matches the reference', (exponent) => {
  const inputs = [wildValues(randomFrom(3), 'float32', [1001]), encodeNumbers([exponent], 'float32', [])];
  expectSameAsReference(inputs, (p, x, y) => p.binary('pow', x, y), rounding('float32'));
});

test.each(['int32', 'int64'] as const)('%s division does not trap on zero or on the lowest value', (dtype) => {
  const lowest = dtype === 'int32' ? -(2 ** 31) : -(2 ** 63);
  const inputs = [encodeNumbers([lowest, 7, -7], dtype, [3]), encodeNumbers([-1, 0, 2], dtype, [3])];
  const program = programOf(inputs, (p, a, b) => [p.div(a, b), p.binary('rem', a, b)]);
  const [quotients, remainders] = runOn(cpuDevice(), program, inputs).map(numbersOf);
  expect(quotients).toEqual([lowest, 0, -3]);
  expect(remainders).toEqual([0, 0, -1]);
});

test.each(REALS)('comparisons match the reference on %s', (dtype) => {
  forAll(lengths, 8, (length, random) => {
    const inputs = [[length], [length], []].map((shape) => wildValues(random, dtype, shape));
    expectSameAsReference(inputs, (p, a, b, scalar) =>
      COMPARISON.flatMap((name) => [p.compare(name, a, b), p.compare(name, a, scalar), p.compare(name, scalar, b)]),
    );
  });
});

test.each(CASTABLE)('select matches the reference on %s', (dtype) => {
  forAll(lengths, 8, (length, random) => {
    const values = [[length], [length], [], []].map((shape) => wildValues(random, dtype, shape));
    const conditions = [[length], []].map((shape) => smallValues(random, 'bool', shape));
    expectSameAsReference([...conditions, ...values], (p, each, all, a, b, c, d) => [
      p.select(each, a, b),
      p.select(each, a, c),
      p.select(each, c, b),
      p.select(each, c, d),
      p.select(all, a, b),
    ]);
  });
});

test.each(CASTABLE)('casts from %s match the reference', (dtype) => {
  forAll(lengths, 10, (length, random) => {
    expectSameAsReference([wildValues(random, dtype, [length])], (p, x) => CASTABLE.map((to) => p.cast(x, to)));
  });
});

test.each(['float16', 'bfloat16'] as const)('every %s widens exactly, and every tie rounds to even', (dtype) => {
  const every = { dtype, shape: [65536], data: Uint16Array.from({ length: 65536 }, (_, bits) => bits) };
  expectSameAsReference([every], (p, x) => p.cast(x, 'float32'));
  const values = numbersOf(every);
  const ties = filled('float32', [65535], (index) => values[index] / 2 + values[index + 1] / 2);
  expectSameAsReference([ties], (p, x) => p.cast(x, dtype));
});
