import { cuda } from '@haft/backend-cuda';
import { createContext, memory, ones, scope, Tensor, tensor } from 'haft';
import { expect, test } from 'vitest';
import { checkedUpdate, failureOf, floats, read } from './support/programs.js';
import { callsDuring, useLibraries, withEnvironment } from './support/test-driver.js';

const scratch = useLibraries();
const MIB = 2 ** 20;
const bytes = (count: number) => ({ dtype: 'uint8', shape: [count] }) as const;

test('the pool starts empty, grows on demand, reuses what is freed, and gives it back when trimmed', () => {
  const device = cuda();
  expect(device.reservedBytes).toBe(0);
  const calls = callsDuring(scratch, () => {
    for (let round = 0; round < 10; round++) device.allocate(bytes(MIB - round)).release();
  });
  expect(calls.filter((call) => call.startsWith('cuMem'))).toEqual(['cuMemAlloc_v2']);
  expect([device.reservedBytes, device.memory()]).toEqual([MIB, { tensors: 0, bytes: 0 }]);
  device.trim();
  expect(device.reservedBytes).toBe(0);
});

test.each([
  ['its limit', { memoryLimit: 4 * MIB }, {}, 'memoryLimit is 4.0 MiB'],
  ['the GPU’s memory', {}, { TEST_DRIVER_MEMORY: `${4 * MIB}` }, 'the GPU has no more'],
])('beyond %s an op is RESOURCE_EXHAUSTED, and the program carries on', (_, options, variables, reason) => {
  const device = cuda({ index: 1, ...options });
  const context = createContext({ device });
  withEnvironment(variables, () =>
    scope(() => {
      const before = device.memory();
      const failure = failureOf(() => scope(() => ones([2 * MIB], { context }).add(1)));
      expect(failure).toMatchObject({ code: 'RESOURCE_EXHAUSTED', message: expect.stringContaining(reason) });
      expect(device.memory()).toEqual(before);
      expect(tensor([1, 2], { context }).sum().item()).toBe(3);
      // Each fits only once the one before has gone back to the driver.
      for (const size of [3, 2.5, 3.5]) device.allocate(bytes(size * MIB)).release();
    }),
  );
  device.trim();
});

test('dropped buffers are reclaimed in a loop that never yields', () => {
  const device = cuda({ memoryLimit: 8 * MIB });
  const kept = device.upload(floats([1, 2]));
  for (let round = 0; round < 40; round++) device.allocate(bytes(MIB));
  expect(read(device, kept, 2)).toEqual([1, 2]);
});

test('without a limit, dropped buffers do not take the whole GPU', () => {
  const device = cuda();
  for (let round = 0; round < 40_000; round++) device.allocate(bytes(4));
  expect(device.reservedBytes).toBeLessThan(20_000 * 512);
});

test('transfers that are larger than the pinned buffers, and many small ones, arrive whole', async () => {
  const context = createContext({ device: cuda() });
  const before = memory();
  await scope(async () => {
    const lengths = [1, 13 * MIB + 5, ...new Array(40).fill(300_001), 0];
    const sent = lengths.map((length, seed) => Buffer.alloc(length, Buffer.from([seed, 1, 2, 3, 4, 5, 6 * seed])));
    const tensors = sent.map((data) => Tensor.fromBytes(data, { ...bytes(data.length), context }));
    for (const [index, each] of tensors.entries()) expect(sent[index].equals(await each.bytes())).toBe(true);
  });
  expect(memory().bytes).toBeLessThanOrEqual(before.bytes);
});

test('a donated input is overwritten only if nothing else refers to it and no check fails', () => {
  const device = cuda();
  const update = device.compile(checkedUpdate(2));
  const [weights, good, bad] = [
    [1, 2],
    [10, 20],
    [5, -7],
  ].map((values) => device.upload(floats(values)));
  expect(failureOf(() => update.run([weights, bad]))).toMatchObject({ message: 'step -7 is negative.' });
  const shared = weights.share();
  expect(read(device, update.run([weights, good])[0], 2)).toEqual([11, 22]);
  expect(read(device, shared, 2)).toEqual([1, 2]);
  shared.release();
  expect(read(device, update.run([weights, weights])[0], 2)).toEqual([2, 4]);
  update.run([weights, good]);
  expect(read(device, weights, 2)).toEqual([11, 22]);
});

test('a buffer of another stream, of another size, or already released is refused', () => {
  const [device, other] = [cuda(), cuda()];
  const update = device.compile(checkedUpdate(2));
  const [own, short, released] = [[1, 2], [1], [1, 2]].map((values) => device.upload(floats(values)));
  released.release();
  const codes = [other.upload(floats([1, 2])), short, released].map((x) => failureOf(() => update.run([own, x])).code);
  expect(codes).toEqual(['INVALID_ARGUMENT', 'INVALID_ARGUMENT', 'FAILED_PRECONDITION']);
  expect(failureOf(() => device.allocate(bytes(4)).write(2, new Uint8Array(3))).code).toBe('INVALID_ARGUMENT');
});
