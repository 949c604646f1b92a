import { readFileSync } from 'node:fs';
import { DataParallel, init } from '@haft/distributed';
import fc from 'fast-check';
import { Dataset, memory, SGD, scope, tensor, variable } from 'haft';
import { expect, test } from 'vitest';
import { exchangeFused } from '../src/buckets.js';
import { shardOf } from '../src/shard.js';
import { ALONE, ranks, runRanks } from './launch.js';

const world = await init();

test('with no launcher there is one rank, whose collectives copy, and MPI is not loaded', async () => {
  expect(world).toMatchObject({ rank: 0, size: 1 });
  const x = tensor([1, 2]);
  for (const result of [world.allReduce(x, { op: 'mean' }), world.broadcast(x), world.allGather(x)]) {
    expect(await result).not.toBe(x);
    expect(await (await result).toArray()).toEqual([1, 2]);
  }
  await world.barrier();
  expect(readFileSync('/proc/self/maps', 'utf8')).not.toMatch(/libmpi|haft_mpi/);
});

test('a step of the wrapper is that of its optimizer, and leaks nothing', async () => {
  const [w, parallel] = [variable(8), new DataParallel(new SGD({ learningRate: 0.25 }), world)];
  const step = () => scope(async () => (await parallel.minimize(() => w.square())).item());
  expect(await step()).toBe(64);
  const before = memory().tensors;
  expect(await step()).toBe(16);
  expect(memory().tensors).toBeLessThanOrEqual(before);
});

test.each([
  ['op must be one of sum, mean, min, max', () => world.allReduce(tensor(1), { op: 'prod' })],
  ['expected options such as { op }', () => world.allReduce(tensor(1), 'mean')],
  ["no option 'rank'", () => world.broadcast(tensor(1), { rank: 0 })],
  ['no sum of bool', () => world.allReduce(tensor(true))],
  ['root must be a rank from 0 to 0', () => world.broadcast(tensor(1), { root: 1 })],
  ['a string tensor has no fixed size', () => world.allGather(tensor('a'))],
  ['expected a tensor', () => world.allReduce([1, 2])],
  ['one row for each example', () => world.shard({ x: tensor([1, 2]), y: tensor([1]) })],
  ["the world that 'await init()' gives", () => new DataParallel(new SGD({ learningRate: 1 }), init())],
  ['an optimizer such as', () => new DataParallel(world, world)],
])('bad input is refused: %s', async (message, call) => {
  await expect(async () => call()).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringContaining(message),
  });
});

test('the shards of a dataset are equally long', async () => {
  const seen = [[], []];
  for (const rank of [0, 1]) {
    for await (const element of shardOf(Dataset.from([0, 1, 2, 3, 4]), 2, rank)) seen[rank].push(element);
  }
  expect(seen).toEqual([
    [0, 2],
    [1, 3],
  ]);
});

test('fusing sends every byte once, in messages of one dtype', async () => {
  const lengths = fc.oneof(fc.nat(9), fc.integer({ min: 2 ** 19 - 1, max: 2 ** 19 + 1 }));
  const specs = fc.array(fc.tuple(fc.constantFrom('int8', 'uint8'), lengths), { maxLength: 6 });
  const property = fc.asyncProperty(specs, async (list) => {
    const parts = list.map(([dtype, length], index) => ({ dtype, bytes: new Uint8Array(length).fill(index) }));
    await exchangeFused(parts, async (bytes, dtype) => {
      for (let place = 0; place < bytes.length; place++) bytes[place] += 10 * dtype.length;
    });
    return parts.every(({ dtype, bytes }, index) =>
      Buffer.alloc(bytes.length, index + 10 * dtype.length).equals(bytes),
    );
  });
  await fc.assert(property, { seed: 12, numRuns: 30 });
});

test('a thousand small tensors are one message', async () => {
  const messages = [];
  const parts = Array.from({ length: 1000 }, () => ({ dtype: 'float32', bytes: new Uint8Array(400) }));
  await exchangeFused(parts, async (bytes) => void messages.push(bytes.length));
  expect(messages).toEqual([400_000]);
});

test.each([
  [{ PMI_SIZE: '2' }, /^UNIMPLEMENTED init: PMI_SIZE=2 .*another MPI/],
  [{ OMPI_COMM_WORLD_SIZE: 'two' }, /^FAILED_PRECONDITION .*not 'two'/],
  [{ OMPI_COMM_WORLD_SIZE: '2', HAFT_MPI_LIBRARY: '/absent/libmpi.so' }, /^UNAVAILABLE .*absent.*HAFT_MPI_LIBRARY/],
  [{ OMPI_COMM_WORLD_SIZE: '2', HAFT_MPI_LIBRARY: 'libm.so.6' }, /^UNAVAILABLE .*it is not Open MPI/],
])('init fails under %j', async (env, message) => {
  expect((await runRanks(ALONE, 'join', { env })).report(0)).toMatch(message);
});

test('init fails if the world is not as large as the environment says', async () => {
  const job = await runRanks(await ranks(1), 'join', { args: ['4'] });
  expect(job.report(0)).toMatch(/^FAILED_PRECONDITION init: OMPI_COMM_WORLD_SIZE is 4, but .* finds a world of 1/);
});
