import { cpuDevice } from '@haft/backend-cpu';
import type { Node } from '@haft/compiler';
import type { ConvParams, ProgramBuilder } from '@haft/compiler/internal';
import type { DType, HostTensor, Shape } from '@haft/core';
import { isFloat } from '@haft/core/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  expectClose,
  expectSameAsReference,
  filled,
  forAll,
  NUMBERS,
  pick,
  programOf,
  type Random,
  REALS,
  randomFrom,
  runOn,
  smallValues,
  timeKernels,
} from './harness.js';

interface Axis {
  readonly input: number;
  readonly taps: number;
  readonly stride: number;
  readonly dilation: number;
  readonly before: number;
  readonly after: number;
}

interface Convolution {
  readonly batch: number;
  readonly axes: readonly Axis[];
  readonly groups: number;
  /** Channels in each group. */
  readonly inputs: number;
  readonly outputs: number;
}

const axis: fc.Arbitrary<Axis> = fc.record({
  input: fc.constantFrom(1, 2, 5, 8, 13),
  taps: fc.constantFrom(1, 2, 3, 3, 5),
  stride: fc.constantFrom(1, 1, 1, 1, 2, 3),
  dilation: fc.constantFrom(1, 1, 1, 2, 7),
  before: fc.constantFrom(0, 0, 1, 2, 6),
  after: fc.constantFrom(0, 0, 1, 3),
});
const spatialAxes = fc.oneof(fc.tuple(axis, axis), fc.tuple(axis, axis), fc.tuple(axis, axis, axis));

function square(input: number, taps: number, stride: number, pad: number, dilation = 1): Axis[] {
  const each = { input, taps, stride, dilation, before: pad, after: pad };
  return [each, { ...each, input: input + 1 }];
}

function outputSize({ input, taps, stride, dilation, before, after }: Axis): number {
  return Math.max(0, Math.floor((input + before + after - (taps - 1) * dilation - 1) / stride) + 1);
}

function imageShapes(batch: number, axes: readonly Axis[], inputs: number, outputs: number): [Shape, Shape] {
  return [
    [batch, ...axes.map(({ input }) => input), inputs],
    [batch, ...axes.map(outputSize), outputs],
  ];
}

/** The shapes of the image, the filter and the output, and the parameters that tie them together. */
function describeConvolution({ batch, axes, groups, inputs, outputs }: Convolution): [Shape[], ConvParams] {
  const [image, output] = imageShapes(batch, axes, groups * inputs, groups * outputs);
  const filter = [...axes.map(({ taps }) => taps), inputs, groups * outputs];
  const params: ConvParams = {
    strides: axes.map(({ stride }) => stride),
    dilations: axes.map(({ dilation }) => dilation),
    padBefore: axes.map(({ before }) => before),
    groups,
  };
  return [[image, filter, output], params];
}

function emitAllThree(p: ProgramBuilder, params: ConvParams, [x, w, dy]: readonly Node[]): Node[] {
  return [
    p.emit('conv', params, [x, w], dy),
    p.emit('convInputGrad', params, [dy, w], x),
    p.emit('convFilterGrad', params, [x, dy], w),
  ];
}

function checkConvolution(random: Random, dtype: DType, convolution: Convolution, specials: number): void {
  const [shapes, params] = describeConvolution(convolution);
  const values = [...shapes, shapes[1].slice(-1)].map((shape) => smallValues(random, dtype, shape, specials));
  const hasEpilogues = random() < 0.5;
  expectSameAsReference(values, (p, x, w, dy, bias) => {
    const [y, dx, dw] = emitAllThree(p, params, [x, w, dy]);
    return hasEpilogues ? [p.max(p.add(y, bias), 0), p.select(p.greater(x, 0), dx, 0), dw] : [y, dx, dw];
  });
}

function convolutions(channels: readonly number[]): fc.Arbitrary<Convolution> {
  const all = fc.record({
    batch: fc.constantFrom(0, 1, 1, 2, 3),
    axes: spatialAxes,
    groups: fc.constantFrom(1, 1, 2, 3),
    inputs: fc.constantFrom(...channels),
    outputs: fc.constantFrom(...channels),
  });
  return all.filter(({ axes, inputs, outputs }) => axes.length === 2 || inputs * outputs < 100);
}

test.each(NUMBERS)('%s convolution and its transposes match the reference', (dtype) => {
  forAll(convolutions([0, 1, 2, 3]), 25, (each, random) => checkConvolution(random, dtype, each, 0));
});

test('float32 convolutions match the reference, also where infinities meet padding', () => {
  forAll(convolutions([1, 1, 3, 8, 17, 40]), 300, (each, random) => {
    checkConvolution(random, 'float32', each, pick(random, [0, 0, 0.003]));
  });
});

test('depthwise convolutions match the reference', () => {
  forAll(fc.tuple(spatialAxes, fc.constantFrom(2, 8, 19)), 60, ([axes, groups], random) => {
    checkConvolution(random, 'float32', { batch: 2, axes, groups, inputs: 1, outputs: 1 }, pick(random, [0, 0.01]));
  });
});

test('depthwise convolutions of long rows match the reference, for each width and stride', () => {
  const cases = fc.tuple(fc.constantFrom(6, 7, 15, 113, 250), fc.constantFrom(1, 3, 4, 5, 7), fc.constantFrom(1, 2));
  forAll(cases, 40, ([width, taps, stride], random) => {
    const axes = [square(3, 3, 1, 1)[0], square(width, taps, stride, taps >> 1)[0]];
    checkConvolution(random, 'float32', { batch: 1, axes, groups: 21, inputs: 1, outputs: 1 }, 0);
  });
});

const LARGE: Readonly<Record<string, Convolution>> = {
  'one channel': { batch: 24, axes: square(28, 3, 1, 1), groups: 1, inputs: 1, outputs: 32 },
  'a strided stem': { batch: 1, axes: square(70, 7, 2, 3), groups: 1, inputs: 3, outputs: 24 },
  'long rows': { batch: 1, axes: [square(3, 3, 1, 1)[0], square(900, 3, 1, 1)[0]], groups: 1, inputs: 5, outputs: 20 },
  'many channels': { batch: 4, axes: square(12, 3, 1, 1), groups: 1, inputs: 40, outputs: 72 },
  'a large filter': { batch: 1, axes: square(6, 3, 1, 1), groups: 1, inputs: 256, outputs: 264 },
  strides: { batch: 4, axes: square(21, 3, 2, 1), groups: 1, inputs: 32, outputs: 64 },
  'unused edges': { batch: 8, axes: square(20, 2, 3, 0), groups: 1, inputs: 64, outputs: 96 },
  dilation: { batch: 3, axes: square(16, 3, 1, 2, 2), groups: 1, inputs: 32, outputs: 48 },
  'one tap': { batch: 2, axes: square(24, 1, 1, 0), groups: 1, inputs: 96, outputs: 112 },
  'one strided tap': { batch: 2, axes: square(40, 1, 2, 0), groups: 1, inputs: 96, outputs: 112 },
  groups: { batch: 3, axes: square(25, 3, 2, 1), groups: 2, inputs: 32, outputs: 32 },
  depthwise: { batch: 5, axes: square(30, 3, 1, 1), groups: 72, inputs: 1, outputs: 1 },
  volumes: { batch: 2, axes: [...square(11, 3, 2, 1), square(7, 3, 1, 1)[0]], groups: 1, inputs: 32, outputs: 32 },
};

test.each(Object.entries(LARGE))('a large convolution with %s matches the reference', (_, convolution) => {
  for (const specials of [0, 0.0002]) checkConvolution(randomFrom(4), 'float32', convolution, specials);
});

// For cases that are too many for the reference device. The float64 kernel, checked above, stands in for it.
function checkAgainstFloat64(params: ConvParams, values: readonly HostTensor[], absolute?: number): void {
  const program = programOf(values, (p, ...narrow) => {
    const wide = narrow.map((node) => p.cast(node, 'float64'));
    return [...emitAllThree(p, params, narrow), ...emitAllThree(p, params, wide)];
  });
  const results = runOn(cpuDevice(), program, values);
  for (let i = 0; i < 3; i++) expectClose(results[i], results[i + 3], { absolute });
}

test('float32 convolutions with large filters, or strides, match float64 ones', () => {
  const channels = fc.constantFrom(3, 20, 64, 176, 203);
  const cases = fc.record({
    batch: fc.constantFrom(1, 3),
    axes: fc.tuple(axis, axis),
    groups: fc.constantFrom(1, 1, 2),
    inputs: channels,
    outputs: channels,
  });
  forAll(cases, 150, (convolution, random) => {
    const [shapes, params] = describeConvolution(convolution);
    const specials = pick(random, [0, 0.0002]);
    const values = shapes.map((shape) => smallValues(random, 'float32', shape, specials));
    checkAgainstFloat64(params, values);
  });
});

test("Winograd's convolutions match float64 ones, for any padding and beside infinities", () => {
  const [input, pad] = [fc.constantFrom(8, 9, 13), fc.constantFrom(0, 1, 1, 3)];
  const side = fc.record({ input, before: pad, after: pad }).map((each) => ({ ...square(0, 3, 1, 0)[0], ...each }));
  const channels = fc.constantFrom(24, 37, 64, 83);
  const cases = fc.record({
    batch: fc.constantFrom(4, 9),
    axes: fc.tuple(side, side),
    inputs: channels,
    outputs: channels,
  });
  const deep = { batch: 1, axes: square(11, 3, 1, 1), inputs: 350, outputs: 270 };
  const check = (convolution: Omit<Convolution, 'groups'>, random: Random, specials: number): void => {
    const [shapes, params] = describeConvolution({ ...convolution, groups: 1 });
    checkAgainstFloat64(
      params,
      shapes.map((shape) => smallValues(random, 'float32', shape, specials)),
    );
  };
  forAll(cases, 25, (convolution, random) => check(convolution, random, pick(random, [0, 0, 0.0001])));
  check(deep, randomFrom(1), 0);
});

// Sums of about 600 products of up to 1 reach about 30, where float32 steps by 2e-6.
test("Winograd's convolution of real numbers is off by only a few roundings", () => {
  const [shapes, params] = describeConvolution({
    batch: 3,
    axes: square(14, 3, 1, 1),
    groups: 1,
    inputs: 64,
    outputs: 64,
  });
  const random = randomFrom(5);
  checkAgainstFloat64(
    params,
    shapes.map((shape) => filled('float32', shape, () => 2 * random() - 1)),
    3e-5,
  );
});

describe('a border of zeros', () => {
  const bordered = (p: ProgramBuilder, x: Node, axes: readonly Axis[]): Node => {
    const shape = [
      x.shape[0],
      ...axes.map(({ input, before, after }) => before + input + after),
      x.shape[x.shape.length - 1],
    ];
    return p.pad(x, p.scalar(0, 'float32'), shape, [0, ...axes.map(({ before }) => before), 0]);
  };

  test('is multiplied by a convolution, which an infinite weight shows', () => {
    forAll(convolutions([1, 1, 3, 24]), 150, (convolution, random) => {
      const [[image, filter, shape], params] = describeConvolution(convolution);
      const specials = pick(random, [0, 0.02]);
      const values = [image, filter].map((each) => smallValues(random, 'float32', each, specials));
      const unpadded = { ...params, padBefore: params.padBefore.map(() => 0) };
      expectSameAsReference(values, (p, x, w) =>
        p.emit('conv', unpadded, [bordered(p, x, convolution.axes), w], { dtype: 'float32', shape }),
      );
    });
  });

  test('takes part in a max pool', () => {
    forAll(fc.tuple(spatialAxes, fc.boolean()), 150, ([dilated, isRectified], random) => {
      const axes = dilated.map((each) => ({ ...each, dilation: 1 }));
      const [image, shape] = imageShapes(2, axes, 3, 3);
      const params = {
        window: axes.map(({ taps }) => taps),
        strides: axes.map(({ stride }) => stride),
        padBefore: axes.map(() => 0),
      };
      expectSameAsReference([smallValues(random, 'float32', image, 0.05)], (p, x) =>
        p.emit('maxPool', params, [bordered(p, isRectified ? p.max(x, 0) : x, axes)], { dtype: 'float32', shape }),
      );
    });
  });

  test('is not copied, before a convolution or between a ReLU and a max pool', () => {
    const axes = square(8, 3, 1, 1);
    const [shapes, params] = describeConvolution({ batch: 1, axes, groups: 1, inputs: 2, outputs: 2 });
    const values = shapes.slice(0, 2).map((shape) => smallValues(randomFrom(1), 'float32', shape));
    const program = programOf(values, (p, x, w) => {
      const y = p.max(p.emit('conv', { ...params, padBefore: [0, 0] }, [bordered(p, x, axes), w], x), 0);
      return p.emit('maxPool', { window: [3, 3], strides: [1, 1], padBefore: [0, 0] }, [bordered(p, y, axes)], x);
    });
    const kernels = timeKernels(() => runOn(cpuDevice(), program, values));
    expect(kernels.map(({ kernel }) => kernel.split(' ')[0])).toEqual(['conv', 'maxPool']);
  });
});

function checkPools(random: Random, dtype: DType, batch: number, axes: readonly Axis[], channels: number): void {
  const undilated = axes.map((each) => ({ ...each, dilation: 1 }));
  const [image, output] = imageShapes(batch, undilated, channels, channels);
  const params = {
    window: axes.map(({ taps }) => taps),
    strides: axes.map(({ stride }) => stride),
    padBefore: axes.map(({ before }) => before),
  };
  const specials = pick(random, [0, 0.05]);
  const values = [image, image, output].map((shape) => smallValues(random, dtype, shape, specials));
  expectSameAsReference(values, (p, x, other, dy) => [
    p.emit('maxPool', params, [x], dy),
    p.emit('maxPoolGrad', params, [x, dy], x),
    p.emit('maxPoolSelect', params, [x, other], dy),
  ]);
  if (!isFloat(dtype)) return;
  const rounding = dtype === 'float32' ? 2e-6 : 1e-14;
  expectSameAsReference(
    values,
    (p, x, _, dy) => [p.emit('avgPool', params, [x], dy), p.emit('avgPoolGrad', params, [dy], x)],
    { relative: rounding, absolute: rounding },
  );
}

test.each(REALS)('%s pools and their transposes match the reference, with ties and NaN', (dtype) => {
  forAll(fc.tuple(spatialAxes, fc.constantFrom(1, 3, 16, 19)), dtype === 'float32' ? 150 : 20, (each, random) => {
    checkPools(random, dtype, 2, ...each);
  });
});

test.each([1, 2, 3, 4])('pools whose windows of %i pixels a side tile the image match the reference', (taps) => {
  const tiled = (windows: number): Axis => square(windows * taps, taps, taps, 0)[0];
  forAll(fc.constantFrom(3, 16, 35), 6, (channels, random) => {
    checkPools(random, 'float32', 9, [tiled(pick(random, [1, 12])), tiled(14)], channels);
  });
});

test('large pools, which threads share, match the reference', () => {
  checkPools(randomFrom(1), 'float32', 16, square(28, 2, 2, 0), 32);
  checkPools(randomFrom(2), 'float32', 3, square(50, 3, 2, 1), 40);
  checkPools(randomFrom(3), 'float32', 2, square(40, 40, 1, 0), 9);
});
