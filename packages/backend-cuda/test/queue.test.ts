import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { cuda } from '@haft/backend-cuda';
import { expect, test } from 'vitest';
import { checkedUpdate, floats, read } from './support/programs.js';
import { callsDuring, useLibraries, withEnvironment } from './support/test-driver.js';

const scratch = useLibraries();

function setUp() {
  // Nothing is cached there, so the first run has to wait for the compiler.
  const device = withEnvironment({ HAFT_CUDA_CACHE: mkdtempSync(join(scratch, 'cold-')) }, cuda);
  const [weights, good, bad] = [
    [1, 2],
    [10, 20],
    [5, -7],
  ].map((values) => device.upload(floats(values)));
  return { device, update: device.compile(checkedUpdate(2)), weights, good, bad };
}

test('queued runs need only the event loop, and keep alive what they use', async () => {
  const { device, update, weights, good, bad } = setUp();
  const runs = [];
  const calls = callsDuring(scratch, () => {
    for (let step = 0; step < 200; step++) {
      const [input] = runs.at(-1)?.outputs ?? [weights];
      runs.push(update.enqueue([input, good], runs.slice(-1)));
      input.release();
    }
  });
  expect(calls.filter((call) => /Synchronize|Launch/.test(call))).toEqual([]);
  for (const buffer of [good, bad]) buffer.release();
  update.dispose();
  await runs.at(-1).ended();
  expect(new Set(runs.map((run) => run.poll().code))).toEqual(new Set(['OK']));
  expect(read(device, runs.at(-1).outputs[0], 2)).toEqual([2001, 4002]);
  expect(device.memory()).toEqual({ tensors: 1, bytes: 8 });
});

test.each(['wait', 'ended'])('a failed check fails the runs after it, and no other, by %s', async (way) => {
  const { device, update, weights, good, bad } = setUp();
  const failing = update.enqueue([weights, bad], []);
  const dependent = update.enqueue([failing.outputs[0], good], [failing]);
  const unrelated = update.enqueue([good.share(), good], []);
  await unrelated[way]();
  const statuses = [failing, dependent, unrelated].map((run) => run.poll().message ?? 'OK');
  expect(statuses).toEqual(['step -7 is negative.', 'step -7 is negative.', 'OK']);
  expect([read(device, weights, 2), read(device, unrelated.outputs[0], 2)]).toEqual([
    [1, 2],
    [20, 40],
  ]);
});

test('a cancelled run changes nothing, and holds up no other', async () => {
  const { device, update, weights, good, bad } = setUp();
  const cancelled = update.enqueue([weights, good], []);
  const next = update.enqueue([bad, good], []);
  cancelled.cancel();
  expect(cancelled.poll().code).toBe('CANCELLED');
  await next.ended();
  expect([read(device, weights, 2), read(device, next.outputs[0], 2)]).toEqual([
    [1, 2],
    [15, 13],
  ]);
});

test('a blocking run comes after the queued ones that read what it overwrites', async () => {
  const { device, update, weights, good, bad } = setUp();
  const reader = update.enqueue([bad, weights], []);
  expect(read(device, update.run([weights, good])[0], 2)).toEqual([11, 22]);
  await reader.ended();
  expect(read(device, reader.outputs[0], 2)).toEqual([6, -5]);
});
