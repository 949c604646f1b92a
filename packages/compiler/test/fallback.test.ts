import type { Executable } from '@haft/compiler';
import { compileProgram, fallbackCount, homeDevice, isElementwise, referenceDevice } from '@haft/compiler/internal';
import { expect, test } from 'vitest';
import { partialDevice } from './support/partial-device.js';
import { build, execute, failureOf, host, listOf, strings } from './support/run.js';

const complete = partialDevice(() => true);

test('a program that the device accepts whole is run by the device alone, with nothing copied', () => {
  const outputs = [];
  const own: Executable = { run: () => outputs, dispose: () => undefined };
  const program = build([host([1])], (p, x) => p.exp(x));
  expect(compileProgram(program, { ...complete, compile: () => own }).run([])).toBe(outputs);
});

test('each run of a declined primitive is counted', () => {
  const device = partialDevice((node) => node.primitive !== 'reduce');
  const inputs = [host([1, 2, 3])];
  const program = build(inputs, (p, x) => p.sub(x, p.sum(p.mul(x, 2), [0])));
  const before = fallbackCount();
  const executable = compileProgram(program, device);
  execute(program, inputs, executable, device);
  expect(listOf(execute(program, inputs, executable, device)[0])).toEqual([-11, -10, -9]);
  expect(fallbackCount() - before).toBe(2);
});

test('strings stay on the reference device, and are not counted as fallbacks', () => {
  const inputs = [strings(['a', 'b']), host([0, 1], 'int32')];
  const program = build(inputs, (p, texts, indices) => {
    const swapped = p.gather(texts, p.sub(1, indices), 0);
    return [swapped, p.not(p.equal(swapped, p.constant(strings(['a'], [])))), texts, indices];
  });
  const before = fallbackCount();
  const outputs = execute(program, inputs, compileProgram(program, complete), complete);
  expect(outputs.map(listOf)).toEqual([
    ['b', 'a'],
    [1, 0],
    ['a', 'b'],
    [0, 1],
  ]);
  expect(fallbackCount()).toBe(before);
  expect([homeDevice(complete, 'string'), homeDevice(complete, 'bool')]).toEqual([referenceDevice, complete]);
});

test('a failed check frees all that the run had made', () => {
  const device = partialDevice((node) => isElementwise(node.primitive));
  const inputs = [host([1, -2], 'int32')];
  const program = build(inputs, (p, x) => {
    const doubled = p.mul(x, 2);
    p.check(p.less(doubled, 0), 'Saw {}.', doubled);
    return doubled;
  });
  const before = referenceDevice.memory();
  const failure = failureOf(() => execute(program, inputs, compileProgram(program, device), device));
  expect(failure).toMatchObject({ code: 'INVALID_ARGUMENT', message: 'Saw -4.' });
  expect(referenceDevice.memory()).toEqual(before);
});

test('what a device declines goes to its fallback, and what that declines to the reference device', () => {
  const offered: string[] = [];
  const lower = partialDevice((node) => node.primitive === 'reduce');
  const fallback = {
    ...lower,
    compile(part) {
      offered.push(...part.nodes.map(({ primitive }) => primitive));
      return lower.compile(part);
    },
  };
  const device = { ...partialDevice(({ primitive }) => primitive !== 'reduce' && primitive !== 'scan'), fallback };
  const inputs = [host([1, 2, 3])];
  const running = { combine: 'add', exclusive: false, reverse: false } as const;
  const program = build(inputs, (p, x) => p.sub(p.scan(x, 0, running), p.sum(x, [0])));
  const before = fallbackCount();
  expect(listOf(execute(program, inputs, compileProgram(program, device), device)[0])).toEqual([-5, -3, 0]);
  expect(offered).toEqual(['reduce']);
  expect(fallbackCount() - before).toBe(2);
});
