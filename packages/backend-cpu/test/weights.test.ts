// The packed forms that the device keeps of weights.

import { cpuDevice } from '@haft/backend-cpu';
import { cpuInfo } from '@haft/backend-cpu/internal';
import type { DeviceBuffer, Node } from '@haft/compiler';
import { type ProgramBuilder, referenceDevice } from '@haft/compiler/internal';
import type { HostTensor, Shape } from '@haft/core';
import { describe, expect, test } from 'vitest';
import { expectClose, filled, programOf, randomFrom, runOn, smallValues } from './harness.js';

interface Layer {
  readonly input: (batch: number) => Shape;
  readonly weight: Shape;
  readonly apply: (p: ProgramBuilder, x: Node, w: Node) => Node;
}

function convolution(primitive: 'conv' | 'convInputGrad', size: number, weight: Shape, groups = 1): Layer {
  const [taps, , inputs, outputs] = weight;
  const [from, to] = primitive === 'conv' ? [inputs * groups, outputs] : [outputs, inputs * groups];
  const params = { strides: [1, 1], dilations: [1, 1], padBefore: [taps >> 1, taps >> 1], groups };
  return {
    input: (batch) => [batch, size, size, from],
    weight,
    apply: (p, x, w) => p.emit(primitive, params, [x, w], { dtype: 'float32', shape: x.shape.with(-1, to) }),
  };
}

const dense: Layer = { input: (batch) => [7 * batch, 700], weight: [700, 150], apply: (p, x, w) => p.matmul(x, w) };

const LAYERS: Readonly<Record<string, Layer>> = {
  'a matrix': dense,
  'a transposed matrix': { ...dense, weight: [150, 700], apply: (p, x, w) => p.matmul(x, w, false, true) },
  'a batch of matrices': { ...dense, input: (batch) => [3, 5 * batch, 40], weight: [3, 40, 70] },
  'a pointwise filter': convolution('conv', 4, [1, 1, 40, 72]),
  'a filter': convolution('conv', 5, [5, 5, 20, 35]),
  'a grouped filter': convolution('conv', 5, [3, 3, 6, 40], 2),
  'a mirrored filter': convolution('convInputGrad', 5, [5, 5, 20, 35]),
  "a filter in Winograd's form": convolution('conv', 11, [3, 3, 24, 75]),
  "a mirrored filter in Winograd's form": convolution('convInputGrad', 11, [3, 3, 24, 75]),
};

const device = cpuDevice();
const keptBytes = (): number => cpuInfo().keptWeightBytes;

/** Runs a layer several times with the buffer, which should hold `values`, and checks every answer. */
function checkRuns(
  layer: Layer,
  batch: number,
  weight: DeviceBuffer,
  values: HostTensor,
  runs = 3,
  weights = [1],
): void {
  const x = smallValues(randomFrom(batch), 'float32', layer.input(batch));
  const program = { ...programOf([x, values], layer.apply), weights };
  const [expected] = runOn(referenceDevice, program, [x, values]);
  const executable = device.compile(program);
  const input = device.upload(x);
  for (let run = 0; run < runs; run++) {
    const [result] = executable.run([input, weight]);
    expectClose(device.download(result, expected), expected);
    result.release();
  }
  input.release();
  executable.dispose();
}

describe.each(Object.entries(LAYERS))('%s', (_, layer) => {
  const values = smallValues(randomFrom(1), 'float32', layer.weight);

  test('is kept from its second use, for every batch size, until it is freed', () => {
    const weight = device.upload(values);
    checkRuns(layer, 1, weight, values, 1);
    expect(keptBytes()).toBe(0);
    checkRuns(layer, 1, weight, values);
    const bytes = keptBytes();
    expect(bytes).toBeGreaterThanOrEqual(4 * values.data.length);
    checkRuns(layer, 3, weight, values);
    expect(keptBytes()).toBe(bytes);
    weight.release();
    expect(keptBytes()).toBe(0);
  });

  test('gives the new answer after an update in place', () => {
    const weight = device.upload(values);
    checkRuns(layer, 1, weight, values);
    const doubling = programOf([values], (p, w) => p.add(w, w));
    const update = device.compile({ ...doubling, donations: [{ input: 0, output: 0 }] });
    const [doubled] = update.run([weight]);
    weight.release();
    checkRuns(layer, 1, doubled, runOn(referenceDevice, doubling, [values])[0]);
    doubled.release();
    update.dispose();
  });

  test('may hold an infinity', () => {
    const infinite = filled('float32', layer.weight, (index) => (index === 5 ? Infinity : 1));
    const weight = device.upload(infinite);
    checkRuns(layer, 1, weight, infinite);
    weight.release();
  });
});

test('an input that is not said to be a weight is never kept', () => {
  const values = smallValues(randomFrom(1), 'float32', dense.weight);
  const buffer = device.upload(values);
  checkRuns(dense, 1, buffer, values, 3, []);
  expect(keptBytes()).toBe(0);
  buffer.release();
});

test('a constant is kept until its executable is freed, and rounds as it did before', () => {
  const random = randomFrom(2);
  const [x, w] = [dense.input(9), dense.weight].map((shape) => filled('float32', shape, random));
  const program = programOf([x], (p, input) => p.matmul(input, p.constant(w)));
  const executable = device.compile(program);
  const input = device.upload(x);
  const results = [0, 1].flatMap(() => executable.run([input]));
  expect(keptBytes()).toBeGreaterThan(0);
  const [first, second] = results.map((result) => device.download(result, program.outputs[0]));
  expectClose(second, first);
  for (const buffer of [input, ...results]) buffer.release();
  executable.dispose();
  expect(keptBytes()).toBe(0);
});
