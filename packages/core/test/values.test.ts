import {
  bfloat16ToNumber,
  encodeNumbers,
  float16ToNumber,
  formatDeviceName,
  numberToBfloat16,
  numberToFloat16,
  parseDeviceName,
  summarize,
} from '@haft/core/internal';
import { describe, expect, test } from 'vitest';

describe('half floats', () => {
  test.each([
    ['float16', float16ToNumber, numberToFloat16],
    ['bfloat16', bfloat16ToNumber, numberToBfloat16],
  ])('every %s survives a round trip, and the point between two goes to the even one', (_, decode, encode) => {
    const wrong = [];
    for (let bits = 0; bits < 0x10000; bits++) {
      const [value, next] = [decode(bits), decode(bits + 1)];
      if (!Number.isNaN(value) && encode(value) !== bits) wrong.push(bits);
      const hasMidpoint = Number.isFinite(value) && Number.isFinite(next);
      if (hasMidpoint && encode((value + next) / 2) !== bits + (bits % 2)) wrong.push(bits + 0.5);
    }
    expect(wrong).toEqual([]);
  });

  test('known bit patterns', () => {
    expect([0x3c00, 0xc000, 0x7bff, 0x0001].map(float16ToNumber)).toEqual([1, -2, 65504, 2 ** -24]);
    expect([65519, 65520, NaN].map(numberToFloat16)).toEqual([0x7bff, 0x7c00, 0x7e00]);
    expect(bfloat16ToNumber(0x4049)).toBe(3.140625);
  });
});

// The expected texts are TensorFlow's.
describe('summaries', () => {
  const counting = (shape, dtype = 'int32') =>
    encodeNumbers([...Array(shape.reduce((a, b) => a * b, 1)).keys()], dtype, shape);

  test.each([
    [encodeNumbers([1.5], 'float32', []), '1.5'],
    [counting([2, 0]), '[]'],
    [counting([7]), '[0 1 2 ... 4 5 6]'],
    [counting([2, 2, 2]), '[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]'],
    [counting([7, 1]), '[[0]\n [1]\n [2]\n ...\n [4]\n [5]\n [6]]'],
    [encodeNumbers([1, 0], 'bool', [2]), '[1 0]'],
    [
      encodeNumbers([1e10, 1 / 3, 1e-5, 100000, -Infinity, NaN], 'float32', [6]),
      '[1e+10 0.333333343 1e-05 100000 -inf nan]',
    ],
    [encodeNumbers([0.1, 1 / 3], 'float64', [2]), '[0.1 0.33333333333333331]'],
    [{ dtype: 'string', shape: [1], data: [new TextEncoder().encode('a"\n\x01é')] }, '["a\\"\\n\\001é"]'],
  ])('%#', (tensor, expected) => {
    expect(summarize(tensor)).toBe(expected);
  });
});

describe('device names', () => {
  test.each([
    ['', ''],
    ['/', ''],
    ['/cpu:0', '/device:CPU:0'],
    ['/GPU:1/task:2/job:w', '/job:w/task:2/device:GPU:1'],
    ['/device:CPU', '/device:CPU:*'],
    ['/job:a/job:b/replica:*', '/job:b'],
  ])('%j is %j', (text, canonical) => {
    expect(formatDeviceName(parseDeviceName(text))).toBe(canonical);
  });

  test.each(['CPU:0', 'device:CPU:0', '/cpu', '/tpu:0', '/task:-1', '/job:a-b', '/cpu:0/'])(
    '%j is malformed',
    (text) => {
      expect(() => parseDeviceName(text)).toThrow(/Malformed/);
    },
  );
});
