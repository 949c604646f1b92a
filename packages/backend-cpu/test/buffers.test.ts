import { cpuDevice } from '@haft/backend-cpu';
import { cpuInfo } from '@haft/backend-cpu/internal';
import type { DeviceBuffer, Executable, Node } from '@haft/compiler';
import { compileProgram, ProgramBuilder, referenceDevice } from '@haft/compiler/internal';
import type { HostTensor, StatusCode, TensorType } from '@haft/core';
import { encodeNumbers, numbersOf } from '@haft/core/internal';
import { beforeEach, describe, expect, test } from 'vitest';
import { settled } from '../../haft/test/support/settle.js';
import { filled, programOf, runOn, timeKernels } from './harness.js';

const device = cpuDevice();

function vector(...values: number[]): HostTensor {
  return encodeNumbers(values, 'float32', [values.length]);
}

function failsWith(code: StatusCode): unknown {
  return expect.objectContaining({ name: 'StatusError', code });
}

test('there is one device, which declines strings and describes itself', () => {
  const p = new ProgramBuilder();
  const text = p.input({ dtype: 'string', shape: [2] });
  expect(cpuDevice()).toBe(device);
  expect(device.type).toBe('CPU');
  expect([text, p.equal(text, text), p.iota([3])].map((node) => device.supports(node))).toEqual([false, false, true]);
  expect(cpuInfo().threads).toBeGreaterThan(0);
  expect(cpuInfo().oneDnnVersion).toMatch(/^\d+\.\d+\.\d+$/);
});

beforeEach(async () => {
  await settled(() => device.memory());
});

test('memory() counts each reference, and shared bytes once', () => {
  const before = device.memory();
  const first = device.upload(vector(1, 2, 3));
  const second = first.share();
  const empty = device.upload(vector());
  expect(device.memory()).toEqual({ tensors: before.tensors + 3, bytes: before.bytes + 12 });
  first.release();
  expect(numbersOf(device.download(second, vector(0, 0, 0)))).toEqual([1, 2, 3]);
  second.release();
  empty.release();
  expect(device.memory()).toEqual(before);
});

test('results may be inputs, constants, empty, or one value twice', () => {
  const inputs = [vector(1, 2), vector()];
  const program = programOf(inputs, (p, x, empty) => {
    const doubled = p.add(x, x);
    return [x, p.vector([5], 'int32'), p.neg(empty), doubled, doubled];
  });
  expect(runOn(device, program, inputs).map(numbersOf)).toEqual([[1, 2], [5], [], [2, 4], [2, 4]]);
});

test('misuse throws a StatusError', () => {
  const x = vector(1, 2);
  const executable = device.compile(programOf([x], (p, input) => p.neg(input)));
  const [short, foreign, released] = [device.upload(vector(1)), referenceDevice.upload(x), device.upload(x)];
  released.release();
  expect(() => executable.run([])).toThrow(failsWith('INVALID_ARGUMENT'));
  expect(() => executable.run([short])).toThrow(failsWith('INVALID_ARGUMENT'));
  expect(() => executable.run([foreign])).toThrow(failsWith('INVALID_ARGUMENT'));
  expect(() => device.download(short, x)).toThrow(failsWith('INVALID_ARGUMENT'));
  expect(() => executable.run([released])).toThrow(failsWith('FAILED_PRECONDITION'));
  expect(() => released.share()).toThrow(failsWith('FAILED_PRECONDITION'));
  expect(() => released.release()).toThrow(failsWith('FAILED_PRECONDITION'));
  executable.dispose();
  expect(() => executable.run([short])).toThrow(failsWith('FAILED_PRECONDITION'));
  short.release();
  foreign.release();
});

test.each([2 ** 40, 2 ** 45])('%d floats are refused, as a result or in the arena, and work goes on', (length) => {
  const before = device.memory();
  const x = encodeNumbers([1], 'float32', []);
  const huge = (p: ProgramBuilder, scalar: Node): Node => p.broadcastTo(scalar, [length]);
  const scanned = (p: ProgramBuilder, scalar: Node): Node =>
    p.sum(p.scan(huge(p, scalar), 0, { combine: 'add', exclusive: false, reverse: false }), [0]);
  for (const build of [huge, scanned]) {
    expect(() => runOn(device, programOf([x], build), [x])).toThrow(failsWith('RESOURCE_EXHAUSTED'));
  }
  const negate = programOf([x], (p, scalar) => p.neg(scalar));
  expect(numbersOf(runOn(device, negate, [x])[0])).toEqual([-1]);
  expect(device.memory()).toEqual(before);
});

test.each([3, 3_000_000])(
  'denormals are flushed in a kernel on %i elements, and not in JavaScript after it',
  (length) => {
    const x = filled('float32', [length], () => 1e-20);
    const square = programOf([x], (p, input) => p.mul(input, input));
    expect(numbersOf(runOn(device, square, [x])[0]).every((value) => value === 0)).toBe(true);
    expect(Math.fround(numbersOf(vector(1e-20))[0] ** 2)).toBeGreaterThan(0);
  },
);

test('a run reports each kernel that ran', () => {
  const x = filled('float32', [4, 5], (index) => index);
  const program = programOf([x], (p, input) => p.sum(p.exp(input), [0, 1]));
  const names = timeKernels(() => runOn(device, program, [x])).map(({ kernel }) => kernel);
  expect(names).toEqual([expect.stringMatching(/^region .*exp/), expect.stringMatching(/^reduce/)]);
});

describe.each([5, 700_000])('a donated input of %i elements', (length) => {
  const type: TensorType = { dtype: 'float32', shape: [length] };
  const counting = (scale: number): HostTensor => filled('float32', [length], (index) => scale * index);

  /** Donates the first input to the first output, and so on. */
  function compileUpdate(build: (p: ProgramBuilder, a: Node, b: Node) => Node[]): Executable {
    const p = new ProgramBuilder();
    const outputs = build(p, p.input(type), p.input(type));
    const donations = outputs.map((_, index) => ({ input: index, output: index }));
    return compileProgram(p.finish(outputs, donations), device);
  }

  function expectCounting(buffer: DeviceBuffer, scale: number): void {
    expect(numbersOf(device.download(buffer, type)).every((value, index) => value === scale * index)).toBe(true);
    buffer.release();
  }

  test('is updated in place when it is the only reference', () => {
    const inputs = [device.upload(counting(1)), device.upload(counting(2))];
    const before = device.memory();
    const [sum] = compileUpdate((p, a, b) => [p.add(a, b)]).run(inputs);
    expect(device.memory().bytes).toBe(before.bytes);
    inputs[0].release();
    expectCounting(sum, 3);
    expectCounting(inputs[1], 2);
  });

  test('is left alone while another reference exists', () => {
    const inputs = [device.upload(counting(1)), device.upload(counting(2))];
    const snapshot = inputs[0].share();
    expectCounting(compileUpdate((p, a, b) => [p.add(a, b)]).run(inputs)[0], 3);
    expectCounting(snapshot, 1);
    for (const input of inputs) input.release();
  });

  test('is left alone when it is also passed as another input', () => {
    const input = device.upload(counting(1));
    expectCounting(compileUpdate((p, a, b) => [p.add(a, b)]).run([input, input])[0], 2);
    expectCounting(input, 1);
  });

  test('is read by every step before it is overwritten', () => {
    const inputs = [device.upload(counting(1)), device.upload(counting(2))];
    const [first, second] = compileUpdate((p, a, b) => [p.add(a, b), p.sub(a, b)]).run(inputs);
    expectCounting(first, 3);
    expectCounting(second, -1);
    for (const input of inputs) input.release();
  });

  test('is unchanged by a run that fails', () => {
    const inputs = [device.upload(counting(1)), device.upload(counting(2))];
    const update = compileUpdate((p, a, b) => {
      const sum = p.add(a, b);
      p.check(p.greater(sum, 4), 'too large.');
      return [sum];
    });
    expect(() => update.run(inputs)).toThrow('too large.');
    expectCounting(inputs[0], 1);
    expectCounting(inputs[1], 2);
  });
});
