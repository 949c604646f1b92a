import {
  avgPool1d,
  avgPool3d,
  conv1d,
  conv2d,
  conv2dTranspose,
  conv3d,
  jit,
  maxPool1d,
  maxPool3d,
  randomNormal,
  range,
  tensor,
  vjp,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectClose, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('windows on $name', ({ context }) => {
  const sequence = () => range(1, 6, { context }).reshape([1, 5, 1]);
  const volume = () => range(0, 8, { context }).reshape([1, 2, 2, 2, 1]);

  test.each([
    [{}, [12, 23, 34, 45]],
    [{ dilations: 2 }, [13, 24, 35]],
    [{ strides: 2, padding: 'same' }, [12, 34, 50]],
    [{ dilations: 2, padding: 'causal' }, [1, 2, 13, 24, 35]],
    [{ padding: [[1, 1]] }, [1, 12, 23, 34, 45, 50]],
  ])('conv1d with %j', (options, expected) => {
    const y = conv1d(sequence(), tensor([[[10]], [[1]]], { context }), options);
    expect(y.shape).toEqual([1, expected.length, 1]);
    expect(values(y)).toEqual(expected);
  });

  test('conv3d takes explicit padding', () => {
    const filter = tensor([10, 1], { shape: [2, 1, 1, 1, 1], context });
    expect(values(conv3d(volume(), filter))).toEqual([4, 15, 26, 37]);
    const padding = [
      [1, 0],
      [0, 0],
      [0, 0],
    ];
    expect(values(conv3d(volume(), filter, { padding }))).toEqual([0, 1, 2, 3, 4, 15, 26, 37]);
  });

  test.each([
    [{ strides: 2 }, [7, 8]],
    [{ strides: [2, 3], padding: 'same' }, [6, 12]],
    [
      {
        dilations: 2,
        padding: [
          [1, 0],
          [1, 1],
        ],
      },
      [6, 4],
    ],
    [{ strides: 2, padding: 'same', outputSize: [5, 7] }, [5, 7]],
  ])('conv2dTranspose with %j is the pullback of conv2d, also with free sizes', (options, size) => {
    const [x, filter, image] = [
      [2, 3, 4, 5],
      [3, 2, 3, 5],
      [2, ...size, 3],
    ].map((shape, seed) => randomNormal(shape, { seed, context }));
    const [expected] = vjp((each) => [conv2d(each, filter, options)], [image]).pullback([x]);
    const signature = [{ dtype: 'float32', shape: [null, null, null, 5] }];
    const upsample = (each) => conv2dTranspose(each, filter, options);
    for (const y of [upsample(x), jit(upsample, { signature })(x)]) {
      expect(y.shape).toEqual(image.shape);
      expectClose(y, values(expected));
    }
  });

  test('pools sequences and volumes', () => {
    expect(values(maxPool1d(sequence(), { size: 2 }))).toEqual([2, 4]);
    expect(values(avgPool1d(sequence(), { size: 2, padding: 'same' }))).toEqual([1.5, 3.5, 5]);
    expect(values(maxPool3d(volume(), { size: [1, 2, 2] }))).toEqual([3, 7]);
    expect(values(avgPool3d(volume(), { size: 2 }))).toEqual([3.5]);
  });

  test('names the rank that it wants', () => {
    expect(failure(() => maxPool1d(volume(), { size: 2 })).message).toContain('maxPool1d: expected a tensor of rank 3');
  });
});
