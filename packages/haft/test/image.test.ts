import { fill, image, jit, range, rawOp, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('image on $name', ({ context }) => {
  const square = () => range(0, 4, { context }).reshape([2, 2, 1]);
  const boxes = () => tensor([0, 0, 1, 1, 0, 0, 1, 0.75, 2, 2, 3, 3], { shape: [3, 4], context });

  // From tf.image.resize.
  test.each([
    ['bilinear', [1, 1.5, 2]],
    ['nearest', [2, 3, 3]],
    ['bicubic', [0.9341111, 1.5, 2.0658886]],
    ['area', [1, 1.5, 2]],
  ])('resizes a single image by %s', (method, expected) => {
    const signature = [{ dtype: 'float32', shape: [null, null, 1] }];
    const resized = jit((x) => image.resize(x, [1, 3], { method }), { signature })(square());
    expect(resized.shape).toEqual([1, 3, 1]);
    expectClose(resized, expected);
  });

  test('resizing keeps a flat colour exactly', () => {
    const white = fill([1, 7, 5, 3], 255, { dtype: 'uint8', context });
    expect(new Set(values(image.resize(white, [11, 13])))).toEqual(new Set([255]));
  });

  test('resizing a column to a row never holds their product', () => {
    const column = fill([100_000, 1, 1], 2, { context });
    expect(image.resize(column, [1, 100_000]).sum().item()).toBe(200_000);
  });

  test('crops boxes, and rejects an index beyond the batch', () => {
    const crop = (index) =>
      image.cropAndResize(square().expandDims(0), [[0.5, 0, 0.5, 2]], [index], [1, 3], { extrapolationValue: -1 });
    expect(values(crop(0))).toEqual([1, 2, -1]);
    expect(failure(() => crop(1)).message).toContain('box index 1 is not in [0, 1)');
  });

  test('one trace of suppression serves results of any length', () => {
    const kept = jit((scores) =>
      boxes()
        .gather(image.nonMaxSuppression(boxes(), scores, { scoreThreshold: 0 }).indices)
        .sum(1),
    );
    expect(values(kept(tensor([1, 2, 3], { context })))).toEqual([10, 1.75]);
    expect(values(kept(tensor([2, 1, 0], { context })))).toEqual([2]);
    expect(values(kept(tensor([0, 0, 0], { context })))).toEqual([]);
  });

  test('soft suppression lowers scores', () => {
    const { indices, scores } = image.nonMaxSuppression(boxes(), [1, 0.9, 0.8], { softNmsSigma: 0.5 });
    expect(values(indices)).toEqual([0, 2, 1]);
    expectClose(scores, [1, 0.8, 0.9 * Math.exp(-(0.75 ** 2))]);
    expectNoLeak(() => image.nonMaxSuppression(boxes(), [1, 2, 3], { maxOutputSize: 1 }));
  });

  test('moves blocks between space and depth', () => {
    const deep = image.spaceToDepth(square(), 2);
    expect(deep.shape).toEqual([1, 1, 4]);
    expect(image.depthToSpace(deep, 2).shape).toEqual([2, 2, 1]);
    expect(values(image.extractPatches(square(), { size: [2, 1] }))).toEqual([0, 2, 1, 3]);
  });

  test('converts and adjusts colours', () => {
    const red = tensor([[[1, 0, 0]]], { context });
    expectClose(image.rgbToHsv(red), [0, 1, 1]);
    expectClose(image.hsvToRgb(tensor([0.5, 1, 1], { context })), [0, 1, 1]);
    expectClose(image.adjustHue(red, 1 / 3), [0, 1, 0]);
    expectClose(image.adjustSaturation(red, 0.5), [1, 0.5, 0.5]);
    expectClose(image.adjustContrast(square(), 2), [-1.5, 0.5, 2.5, 4.5]);
  });

  test('rejects options that make no sense', () => {
    failure(() => image.resize(square(), [2, 2], { method: 'toString' }));
    failure(() => image.resize(square(), [2, 2], { alignCorners: true, halfPixelCenters: true }));
    failure(() => image.nonMaxSuppression(boxes(), [1, 2, 3], { maxOutputSize: -1 }));
    failure(() => rawOp('RGBToHSV', [square()]));
  });
});
