import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ConstantEvaluator, referenceDevice as device, ProgramBuilder } from '@haft/compiler/internal';
import { describe, expect, test } from 'vitest';
import { build, compute, failureOf, host, listOf, strings } from './support/run.js';

const NOTHING = { tensors: 0, bytes: 0 };

describe('buffers', () => {
  test('count each reference, and shared bytes once', () => {
    const x = host([1, 2, 3, 4]);
    const executable = device.compile(
      build([x], (p, input) => {
        const sum = p.add(input, input);
        return [p.bitcast(input, 'uint8', [16]), sum, p.reshape(sum, [2, 2]), p.scalar(1, 'float64')];
      }),
    );
    const input = device.upload(x);
    const outputs = [...executable.run([input]), ...executable.run([input])];
    expect(device.memory()).toEqual({ tensors: 9, bytes: 16 + 2 * 16 + 8 });
    for (const buffer of [input, ...outputs]) buffer.release();
    expect(device.memory()).toEqual(NOTHING);
  });

  test('count the bytes of strings', () => {
    const buffer = device.upload(strings(['abc', 'é']));
    expect(device.memory()).toEqual({ tensors: 1, bytes: 5 });
    buffer.release();
  });

  test('are copied on the way in and out', () => {
    const x = host([1, 2]);
    const buffer = device.upload(x);
    (x.data as Float32Array).fill(0);
    (device.download(buffer, x).data as Float32Array).fill(0);
    expect(listOf(device.download(buffer, x))).toEqual([1, 2]);
    buffer.release();
  });

  test('refuse any use after release, while a shared reference lives on', () => {
    const x = host([1]);
    const buffer = device.upload(x);
    const shared = buffer.share();
    const identity = device.compile(build([x], (_, input) => input));
    buffer.release();
    const uses = [
      () => buffer.release(),
      () => buffer.share(),
      () => device.download(buffer, x),
      () => identity.run([buffer]),
    ];
    for (const use of uses) expect(failureOf(use)).toMatchObject({ name: 'StatusError', code: 'FAILED_PRECONDITION' });
    expect(listOf(device.download(shared, x))).toEqual([1]);
    shared.release();
  });

  test('refuse to be read as a type of another size', () => {
    const buffer = device.upload(host([1]));
    expect(failureOf(() => device.download(buffer, host([1, 2])))).toMatchObject({ code: 'INVALID_ARGUMENT' });
    buffer.release();
  });

  test('are uncounted once they have been dropped and collected', async () => {
    setFlagsFromString('--expose-gc');
    const collectGarbage: () => void = runInNewContext('gc');
    device.upload(host([1, 2]));
    expect(device.memory().tensors).toBe(1);
    for (let attempt = 0; attempt < 100 && device.memory().tensors > 0; attempt++) {
      collectGarbage();
      await setTimeout(10);
    }
    expect(device.memory()).toEqual(NOTHING);
  });
});

test('an impossible allocation is an error, not a crash', () => {
  const numbers = failureOf(() => compute([], (p) => p.zeros([2 ** 22, 2 ** 22], 'float32')));
  const texts = failureOf(() => compute([], (p) => p.zeros([2 ** 31], 'string')));
  expect([numbers, texts]).toMatchObject([{ code: 'RESOURCE_EXHAUSTED' }, { code: 'RESOURCE_EXHAUSTED' }]);
});

describe('ConstantEvaluator', () => {
  test('evaluates, once, what depends on no input', () => {
    const p = new ProgramBuilder();
    const evaluator = new ConstantEvaluator();
    const doubled = p.mul(p.iota([3]), 2);
    expect(evaluator.valueOf(doubled)?.data).toEqual(Int32Array.of(0, 2, 4));
    expect(evaluator.valueOf(doubled)).toBe(evaluator.valueOf(doubled));
  });

  test('names the inputs that stand in the way, and evaluates nothing', () => {
    const p = new ProgramBuilder();
    const evaluator = new ConstantEvaluator();
    const [a, , c] = [0, 1, 2].map(() => p.input({ dtype: 'float32', shape: [] }));
    const huge = p.add(p.zeros([2 ** 40], 'float32'), p.mul(p.add(a, c), a));
    expect(evaluator.valueOf(huge)).toBeUndefined();
    expect(new Set(evaluator.inputsOf(huge))).toEqual(new Set([a, c]));
  });
});
