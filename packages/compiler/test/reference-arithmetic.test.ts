import type { BinaryPrimitive, UnaryPrimitive } from '@haft/compiler/internal';
import type { DType } from '@haft/core';
import { describe, expect, test } from 'vitest';
import { compute, host, type Scalar, strings } from './support/run.js';

const LOWEST_INT64 = -(2n ** 63n);

function unary(primitive: UnaryPrimitive, dtype: DType, values: Scalar[]): unknown[] {
  return compute([host(values, dtype)], (p, x) => p.unary(primitive, x));
}

describe('binary arithmetic', () => {
  test.each<[BinaryPrimitive, DType, Scalar, Scalar, Scalar]>([
    ['add', 'int8', 127, 1, -128],
    ['add', 'uint32', 2 ** 32 - 1, 2 ** 31 + 1, 2 ** 31],
    ['sub', 'uint64', 0n, 1n, 2n ** 64n - 1n],
    ['mul', 'int32', 2 ** 31 - 1, 2 ** 31 - 1, 1],
    ['mul', 'uint64', 2n ** 64n - 1n, 3n, 2n ** 64n - 3n],
    ['div', 'int32', -7, 2, -3],
    ['div', 'int32', 1, 0, 0],
    ['div', 'int32', -(2 ** 31), -1, -(2 ** 31)],
    ['div', 'int64', LOWEST_INT64, -1n, LOWEST_INT64],
    ['div', 'int64', 1n, 0n, 0n],
    ['rem', 'int32', -7, 2, -1],
    ['rem', 'int64', LOWEST_INT64, -1n, 0n],
    ['rem', 'uint8', 5, 0, 0],
    ['rem', 'float32', -5.5, 2, -1.5],
    ['pow', 'int32', 3, 21, Number(BigInt.asIntN(32, 3n ** 21n))],
    ['pow', 'int32', 2, -1, 0],
    ['pow', 'uint32', 2 ** 32 - 1, 2 ** 32 - 1, 2 ** 32 - 1],
    ['pow', 'int64', 3n, 50n, BigInt.asIntN(64, 3n ** 50n)],
    ['pow', 'float64', 1, NaN, 1],
    ['pow', 'float64', NaN, 0, 1],
    ['pow', 'float64', -1, Infinity, 1],
    ['pow', 'float64', -8, 0.5, NaN],
    ['max', 'float32', 1, NaN, NaN],
    ['min', 'float32', NaN, 1, NaN],
    ['max', 'uint64', 2n ** 63n, 1n, 2n ** 63n],
    ['min', 'int64', LOWEST_INT64, 1n, LOWEST_INT64],
    ['xor', 'bool', 1, 1, 0],
    ['shiftLeft', 'int8', 1, 100, -128],
    ['shiftLeft', 'int64', 5n, -1n, 5n],
    ['shiftRight', 'int32', -8, 40, -1],
    ['shiftRight', 'uint32', 2 ** 31, 40, 1],
  ])('%s on %s of %s and %s', (primitive, dtype, a, b, expected) => {
    const inputs = [host([a], dtype), host([b], dtype)];
    expect(compute(inputs, (p, x, y) => p.binary(primitive, x, y))).toEqual([expected]);
  });

  test('only notEqual is true of NaN', () => {
    const found = compute([host([NaN])], (p, x) =>
      p.concat([p.equal(x, x), p.notEqual(x, x), p.less(x, 1), p.lessEqual(1, x)], 0),
    );
    expect(found).toEqual([0, 1, 0, 0]);
  });

  test('strings compare and select by their bytes', () => {
    const inputs = [strings(['a', 'ab', '']), strings(['a', 'ac', 'b'])];
    expect(compute(inputs, (p, a, b) => p.equal(a, b))).toEqual([1, 0, 0]);
    expect(compute(inputs, (p, a, b) => p.select(p.notEqual(a, b), b, p.zeros([], 'string')))).toEqual(['', 'ac', 'b']);
  });
});

describe('unary arithmetic', () => {
  test('round takes halves to even', () => {
    expect(unary('round', 'float64', [0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 2.6])).toEqual([0, 2, 2, -0, -2, -2, 3]);
  });

  test('integers wrap, and not is logical only on bool', () => {
    expect(unary('abs', 'int8', [-128, -3])).toEqual([-128, 3]);
    expect(unary('neg', 'int64', [LOWEST_INT64])).toEqual([LOWEST_INT64]);
    expect(unary('not', 'uint8', [1])).toEqual([254]);
    expect(unary('not', 'bool', [0, 1])).toEqual([1, 0]);
  });

  // The expected values are glibc's.
  test.each<[UnaryPrimitive, number, number]>([
    ['erf', 1e-9, 1.1283791670955127e-9],
    ['erf', 0.5, 0.5204998778130465],
    ['erf', 0.99, 0.8385080695553698],
    ['erf', 1, 0.8427007929497149],
    ['erf', -2.5, -0.999593047982555],
    ['erfc', -1.5, 1.9661051464753108],
    ['erfc', 0.9, 0.20309178757716786],
    ['erfc', 1, 0.15729920705028513],
    ['erfc', 4.2, 2.8554941795921843e-9],
    ['erfc', 26.1, 3.0812174933145936e-298],
    ['lgamma', 1e-8, 18.42068073818021],
    ['lgamma', 0.5, 0.5723649429247001],
    ['lgamma', 1.0001, -5.771334222047127e-5],
    ['lgamma', 1.9999, -4.227520877215346e-5],
    ['lgamma', 7.3, 7.147892523022249],
    ['lgamma', 13, 19.98721449566189],
    ['lgamma', 1e5, 1051287.7089736569],
    ['lgamma', -0.25, 1.589575312551186],
    ['lgamma', -7.5, -8.404537371451598],
  ])('%s(%d) is right to float64 rounding', (primitive, x, expected) => {
    const [found] = unary(primitive, 'float64', [x]);
    expect(Math.abs(Number(found) / expected - 1)).toBeLessThan(2e-15);
  });

  test('special functions have their limits, poles and roots', () => {
    const ends = [-Infinity, Infinity, NaN];
    expect(unary('erf', 'float64', [...ends, -0])).toEqual([-1, 1, NaN, -0]);
    expect(unary('erfc', 'float64', ends)).toEqual([2, 0, NaN]);
    expect(unary('logistic', 'float64', ends)).toEqual([0, 1, NaN]);
    expect(unary('lgamma', 'float64', [...ends, 0, -3])).toEqual([Infinity, Infinity, NaN, Infinity, Infinity]);
    expect(unary('lgamma', 'float64', [1, 2])).toEqual([0, 0]);
  });
});

describe('cast', () => {
  // Just above the tie between two floats. Going through float64 would drop the last bit, and round down.
  const aboveTie = 2n ** 60n + 2n ** 36n + 1n;

  test.each<[DType, DType, Scalar[], Scalar[]]>([
    ['float32', 'int8', [-1.9, 300, -300, NaN], [-1, 127, -128, 0]],
    ['float64', 'uint64', [-1, 2 ** 64, 2 ** 63, NaN], [0n, 2n ** 64n - 1n, 2n ** 63n, 0n]],
    ['float16', 'int64', [-Infinity, 2.5], [LOWEST_INT64, 2n]],
    ['int64', 'uint8', [2n ** 62n + 257n, -1n], [1, 255]],
    ['int8', 'uint64', [-1], [2n ** 64n - 1n]],
    ['int64', 'float32', [aboveTie, -aboveTie, aboveTie - 1n], [2 ** 60 + 2 ** 37, -(2 ** 60 + 2 ** 37), 2 ** 60]],
    ['float32', 'bool', [0, -0, 0.1, NaN], [0, 0, 1, 1]],
    ['int32', 'float16', [2049, 2051, 70000], [2048, 2052, Infinity]],
    ['float16', 'bfloat16', [257, 259], [256, 260]],
  ])('from %s to %s', (from, to, values, expected) => {
    expect(compute([host(values, from)], (p, x) => p.cast(x, to))).toEqual(expected);
  });
});
