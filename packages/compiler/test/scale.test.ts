// Programs this long overflow the stack of a recursive pass, and would keep a quadratic one busy past the time limit.

import { ConstantEvaluator, compileProgram, optimize, ProgramBuilder, schedule } from '@haft/compiler/internal';
import { expect, test } from 'vitest';
import { partialDevice } from './support/partial-device.js';
import { build, execute, host, listOf } from './support/run.js';

const LENGTH = 100_000;

test('a long chain is optimised, partitioned, run and scheduled', () => {
  const inputs = [host([0, 1], 'int32')];
  const program = build(inputs, (p, x) => {
    let y = x;
    for (let step = 0; step < LENGTH / 2; step++) y = p.neg(p.sub(p.neg(x), y));
    return y;
  });
  const device = partialDevice((node) => node.primitive !== 'sub');
  expect(listOf(execute(program, inputs, compileProgram(program, device), device)[0])).toEqual([0, LENGTH / 2 + 1]);
  expect(schedule(optimize(program)).kernels.length).toBeLessThan(LENGTH / 60);
});

test('a long chain of constants is evaluated', () => {
  const p = new ProgramBuilder();
  let total = p.scalar(0, 'int32');
  for (let step = 0; step < LENGTH; step++) total = p.add(total, 1);
  const evaluator = new ConstantEvaluator();
  expect([evaluator.valueOf(total)?.data, evaluator.inputsOf(total)]).toEqual([Int32Array.of(LENGTH), []]);
});

test('a long chain of views that do not merge is left as it is', () => {
  const program = build([host([0, 1, 2, 3, 4, 5])], (p, x) => {
    let y = x;
    for (let step = 0; step < LENGTH / 2; step++) y = p.transpose(p.reshape(y, [2, 3]), [1, 0]);
    return p.slice(y, [0, 1], [1, 1]);
  });
  // Each step takes element 3i mod 5 to place i, so every fourth restores the order.
  expect(listOf(execute(optimize(program), [host([0, 1, 2, 3, 4, 5])])[0])).toEqual([1]);
});

test('a ring of variables that each take the value of the next needs one copy', () => {
  const p = new ProgramBuilder();
  const variables = Array.from({ length: LENGTH / 2 }, () => p.input({ dtype: 'float32', shape: [2] }));
  const outputs = variables.map((_, index) => p.exp(variables[(index + 1) % variables.length]));
  const donations = variables.map((_, index) => ({ input: index, output: index }));
  const { buffers } = schedule(p.finish(outputs, donations));
  expect(buffers.filter((buffer) => buffer.donor === undefined)).toHaveLength(1);
});

test('many values that live at once each get a block, and their temporaries share one', () => {
  const count = LENGTH / 2;
  const running = { combine: 'add', exclusive: false, reverse: false } as const;
  const program = build([{ dtype: 'float32', shape: [count + 16] }], (p, x) => {
    const parts = Array.from({ length: count }, (_, start) => p.scan(p.slice(x, [start], [16]), 0, running));
    return p.concat(parts, 0);
  });
  expect(schedule(program).arenaByteLength).toBe((count + 1) * 64);
});
