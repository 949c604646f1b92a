import type { Node } from '@haft/compiler';
import type { ProgramBuilder, Reduction } from '@haft/compiler/internal';
import type { DType, HostTensor, Shape } from '@haft/core';
import { allocateHost, bytesOf, DTYPES, dtypeSize, elementCount, type NumericData } from '@haft/core/internal';
import { describe, expect, test } from 'vitest';
import { build, compute, execute, failureOf, host, type Scalar, strings } from './support/run.js';

/** Element `i` is `5i mod period - offset`. */
function pattern(shape: Shape, period: number, offset: number, dtype: DType = 'float32'): HostTensor {
  const values = Array.from({ length: elementCount(shape) }, (_, index) => ((5 * index) % period) - offset);
  return host(values, dtype, shape);
}

describe('moves', () => {
  const matrix = host([1, 2, 3, 4, 5, 6], 'int32', [2, 3]);

  test('views transpose, reverse and broadcast', () => {
    expect(compute([matrix], (p, x) => p.transpose(x, [1, 0]))).toEqual([1, 4, 2, 5, 3, 6]);
    expect(compute([matrix], (p, x) => p.slice(x, [1, 2], [2, 2], [-1, -2]))).toEqual([6, 4, 3, 1]);
    expect(compute([host([1, 2], 'int32', [2, 1])], (p, x) => p.broadcastTo(x, [2, 2]))).toEqual([1, 1, 2, 2]);
  });

  test('pad spreads its operand over the fill', () => {
    const padded = compute([host([1, 2])], (p, x) => p.pad(x, p.scalar(9, 'float32'), [5], [1], [2]));
    expect(padded).toEqual([9, 1, 9, 2, 9]);
  });

  test('concat takes empty parts', () => {
    const inputs = [matrix, host([], 'int32', [2, 0]), host([7, 8], 'int32', [2, 1])];
    expect(compute(inputs, (p, ...parts) => p.concat(parts, 1))).toEqual([1, 2, 3, 7, 4, 5, 6, 8]);
  });

  test('gather gives zeros or empty strings out of range', () => {
    const indices = host([2n, -1n, 2n ** 32n, 0n], 'int64', [2, 2]);
    expect(compute([matrix, indices], (p, x, i) => p.gather(x, i, 1, 1))).toEqual([3, 0, 0, 4]);
    expect(compute([strings(['a', 'b', 'c']), indices], (p, x, i) => p.gather(x, i, 0))).toEqual(['c', '', '', 'a']);
  });

  test.each<[Reduction | 'replace', number[]]>([
    ['add', [1, 32, 3, 44, 5, 6]],
    ['max', [1, 20, 3, 40, 5, 6]],
    ['replace', [1, 10, 3, 40, 5, 6]],
  ])('scatter combines by %s in order, and skips what is out of range', (combine, expected) => {
    const inputs = [matrix, host([1, 1, 3, 0], 'int32', [2, 2]), host([20, 10, 30, 40], 'int32', [2, 2])];
    expect(compute(inputs, (p, base, i, updates) => p.scatter(combine, base, i, updates, 1))).toEqual(expected);
  });

  test.each(DTYPES.filter((dtype) => dtypeSize(dtype) > 0))('keep every bit of a %s', (dtype) => {
    const size = dtypeSize(dtype);
    const pair = allocateHost({ dtype, shape: [2] });
    // As a float32, the first element is a signalling NaN.
    const first = Array.from({ length: size }, (_, index) => [1, 0, 0x80, 0x7f][index % 4]);
    bytesOf(pair.data as NumericData).set(first);
    const [reversed] = execute(
      build([pair], (p, x) => p.reverse(x, [0])),
      [pair],
    );
    expect([...bytesOf(reversed.data as NumericData)]).toEqual([...first.map(() => 0), ...first]);
  });
});

describe('along an axis', () => {
  test.each<[Reduction, DType, Scalar[], Scalar]>([
    ['add', 'int32', [16777216, 1, 1, 1], 16777219],
    ['add', 'float32', [16777216, 1, 1, 1, 1], 16777220],
    ['mul', 'uint32', [2 ** 32 - 1, 2 ** 32 - 1, 3], 3],
    ['max', 'float32', [NaN, 1, 3], NaN],
    ['min', 'float32', [1, NaN, 3], NaN],
    ['max', 'bool', [0, 1], 1],
    ['min', 'bool', [], 1],
    ['max', 'float64', [], -Infinity],
    ['min', 'int64', [], 2n ** 63n - 1n],
    ['mul', 'int8', [], 1],
  ])('reduce by %s of %s %s', (combine, dtype, values, expected) => {
    expect(compute([host(values, dtype)], (p, x) => p.reduce(combine, x, [0]))).toEqual([expected]);
  });

  test('reduce covers axes that are not neighbours', () => {
    const cube = host([1, 2, 3, 4, 5, 6, 7, 8], 'float32', [2, 2, 2]);
    expect(compute([cube], (p, x) => p.sum(x, [0, 2]))).toEqual([14, 22]);
  });

  test('argReduce finds the first extreme, or the first NaN', () => {
    const columns = host([1, 5, 3, NaN, 3, NaN], 'float32', [3, 2]);
    expect(compute([columns], (p, x) => p.argReduce('max', x, 0))).toEqual([1n, 1n]);
    expect(compute([columns], (p, x) => p.argReduce('min', x, 0))).toEqual([0n, 1n]);
  });

  test.each([
    [false, false, [2, 6, 24]],
    [true, false, [1, 2, 6]],
    [false, true, [24, 12, 4]],
    [true, true, [12, 4, 1]],
  ])('scan with exclusive %s and reverse %s', (exclusive, reverse, expected) => {
    expect(compute([host([2, 3, 4])], (p, x) => p.scan(x, 0, { combine: 'mul', exclusive, reverse }))).toEqual(
      expected,
    );
  });

  test('argSort is stable in both directions, with NaN largest', () => {
    const row = host([2, NaN, 1, 2, Infinity, NaN]);
    expect(compute([row], (p, x) => p.argSort(x, false))).toEqual([2, 0, 3, 4, 1, 5]);
    expect(compute([row], (p, x) => p.argSort(x, true))).toEqual([1, 5, 4, 0, 3, 2]);
  });
});

describe('matmul', () => {
  test.each([
    [false, false],
    [true, false],
    [false, true],
    [true, true],
  ])('with transposeA %s and transposeB %s', (transposeA, transposeB) => {
    const a = transposeA ? host([1, 4, 2, 5, 3, 6], 'float32', [3, 2]) : host([1, 2, 3, 4, 5, 6], 'float32', [2, 3]);
    const b = transposeB ? host([1, 0, 2, 0, 1, 3], 'float32', [2, 3]) : host([1, 0, 0, 1, 2, 3], 'float32', [3, 2]);
    expect(compute([a, b], (p, x, y) => p.matmul(x, y, transposeA, transposeB))).toEqual([7, 11, 16, 23]);
  });

  test('pairs the matrices of a batch', () => {
    const inputs = [host([1, 2, 3, 4], 'int64', [2, 1, 2]), host([5, 6, 7, 8], 'int64', [2, 2, 1])];
    expect(compute(inputs, (p, a, b) => p.matmul(a, b))).toEqual([17n, 53n]);
  });

  test('wraps integers exactly', () => {
    const large = host([2 ** 31 - 1, 2 ** 31 - 1], 'int32', [1, 2]);
    expect(compute([large], (p, x) => p.matmul(x, x, false, true))).toEqual([2]);
  });
});

// Unless they are worked out in place, the expected values are TensorFlow 2.19's.
describe('windows', () => {
  test.each<DType>(['float32', 'int32', 'int64'])('convolution and its transposes on %s', (dtype) => {
    const params = { strides: [2, 1], dilations: [1, 1], padBefore: [1, 0], groups: 1 };
    const inputs = [11, 9, 7].map((period, index) =>
      pattern(index === 0 ? [2, 3, 2, 2] : [2, 2, 2, 2], period, (period - 1) / 2, dtype),
    );
    const y = compute(inputs, (p, x, w, dy) => p.emit('conv', params, [x, w], dy));
    const dx = compute(inputs, (p, x, w, dy) => p.emit('convInputGrad', params, [dy, w], x));
    const dw = compute(inputs, (p, x, w, dy) => p.emit('convFilterGrad', params, [x, dy], w));
    expect(y.map(Number)).toEqual([7, 11, -1, -17, -30, 4, -8, 8, 15, -17, 4, -8, -6, 26, 6, 21]);
    expect(dx.map(Number)).toEqual([
      -8, -9, -2, -5, -11, -7, -2, -2, -4, 0, 16, 16, 0, 2, -8, -5, -5, -5, 9, 8, 4, 4, -4, -5,
    ]);
    expect(dw.map(Number)).toEqual([16, -9, -6, 8, 6, 6, -7, -5, 33, -30, -4, 24, -19, 16, -4, -7]);
  });

  test('dilation holds in both transposes, over three spatial axes', () => {
    const params = { strides: [1, 1, 1], dilations: [1, 1, 2], padBefore: [0, 0, 0], groups: 1 };
    const inputs = [
      host([1, 2, 3, 4, 5], 'float32', [1, 1, 1, 5, 1]),
      host([10, 1], 'float32', [1, 1, 2, 1, 1]),
      host([1, 1, 1], 'float32', [1, 1, 1, 3, 1]),
    ];
    expect(compute(inputs, (p, x, w, dy) => p.emit('conv', params, [x, w], dy))).toEqual([13, 24, 35]);
    expect(compute(inputs, (p, x, w, dy) => p.emit('convInputGrad', params, [dy, w], x))).toEqual([10, 10, 11, 1, 1]);
    expect(compute(inputs, (p, x, w, dy) => p.emit('convFilterGrad', params, [x, dy], w))).toEqual([6, 12]);
  });

  test('each group sees only its own channels', () => {
    const params = { strides: [1, 1], dilations: [1, 1], padBefore: [0, 0], groups: 2 };
    const inputs = [
      host([1, 2, 3, 4], 'float32', [1, 1, 1, 4]),
      host([1, 100, 10, 1000], 'float32', [1, 1, 2, 2]),
      host([1, 2], 'float32', [1, 1, 1, 2]),
    ];
    expect(compute(inputs, (p, x, w, dy) => p.emit('conv', params, [x, w], dy))).toEqual([21, 4300]);
    expect(compute(inputs, (p, x, w, dy) => p.emit('convInputGrad', params, [dy, w], x))).toEqual([1, 10, 200, 2000]);
    expect(compute(inputs, (p, x, w, dy) => p.emit('convFilterGrad', params, [x, dy], w))).toEqual([1, 6, 2, 8]);
  });

  const pool = { window: [2, 2], strides: [1, 2], padBefore: [0, 0] };

  test('max pooling sends each gradient to the first maximum', () => {
    const inputs = [pattern([1, 3, 3, 2], 4, 1), pattern([1, 3, 2, 2], 7, 3)];
    const y = compute(inputs, (p, x, dy) => p.emit('maxPool', pool, [x], dy));
    const dx = compute(inputs, (p, x, dy) => p.emit('maxPoolGrad', pool, [x, dy], x));
    expect(y).toEqual([1, 2, 1, 2, 1, 2, 1, 2, 1, 2, -1, 0]);
    expect(dx).toEqual([0, 0, -3, 2, 0, 0, 3, 1, 0, 0, -1, -5, 0, 0, 2, 0, -2, 3]);
  });

  test('NaN wins a maximum, and padding never does', () => {
    const params = { window: [1, 2], strides: [1, 2], padBefore: [0, 1] };
    const inputs = [host([-5, 1, NaN, 2, 2], 'float32', [1, 1, 5, 1]), host([1, 2, 3, 4, 5], 'float32', [1, 1, 5, 1])];
    const type = { dtype: 'float32', shape: [1, 1, 4, 1] } as const;
    expect(compute(inputs, (p, x) => p.emit('maxPool', params, [x], type))).toEqual([-5, NaN, 2, -Infinity]);
    expect(compute(inputs, (p, x, v) => p.emit('maxPoolSelect', params, [x, v], type))).toEqual([1, 3, 4, 0]);
  });

  test('an average leaves the padding out', () => {
    const inputs = [pattern([1, 3, 3, 1], 11, 5), pattern([1, 3, 2, 1], 7, 3)];
    const dx = compute(inputs, (p, x, dy) => p.emit('avgPoolGrad', pool, [dy], x));
    expect(compute(inputs, (p, x, dy) => p.emit('avgPool', pool, [x], dy))).toEqual([-0.5, 1.5, 0.75, 0, 0, 2]);
    expect(dx).toEqual([-0.75, -0.75, 1, -0.75, -0.75, 0, 1.5, 1.5, 0]);
  });
});

describe('philox', () => {
  const ones = 2n ** 64n - 1n;

  function philox(key: bigint, counter: bigint[], rows: number): unknown[] {
    const draw = (p: ProgramBuilder, ...state: Node[]): Node =>
      p.emit('philox', {}, state, { dtype: 'uint32', shape: [rows, 4] });
    return compute([host([key], 'uint64'), host(counter, 'uint64')], draw);
  }

  // The known answers published with Random123.
  test.each([
    [0n, [0n, 0n], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]],
    [ones, [ones, ones], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]],
    [0x299f31d0a4093822n, [0x85a308d3243f6a88n, 0x0370734413198a2en], [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]],
  ])('gives the known answer for key %s', (key, counter, expected) => {
    expect(philox(key, counter, 1)).toEqual(expected);
  });

  test('carries through the whole counter', () => {
    expect(philox(0n, [ones, ones], 2).slice(4)).toEqual([0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
  });
});

test('iota counts along its axis', () => {
  expect(compute([], (p) => p.broadcastTo(p.iota([2, 2], 0, 'int64'), [2, 2]))).toEqual([0n, 0n, 1n, 1n]);
});

test('a check reports its first failure, although nothing uses it', () => {
  const failure = failureOf(() =>
    compute([host([1, 7, 9], 'int32')], (p, x) => {
      p.check(p.greater(x, 5), 'Index {} is too large.', x, 'OUT_OF_RANGE');
      return x;
    }),
  );
  expect(failure).toMatchObject({ code: 'OUT_OF_RANGE', message: 'Index 7 is too large.' });
});
