import { availableParallelism } from 'node:os';
import { beforeAll, describe, expect, test } from 'vitest';
import { ranks, runRanks } from './launch.js';

let job: Awaited<ReturnType<typeof runRanks>>;
beforeAll(async () => {
  job = await runRanks(await ranks(3), 'collectives', { env: { HAFT_NUM_THREADS: '' } });
  expect(job.status, job.stderr).toBe(0);
}, 300_000);

describe.each([0, 1, 2])('rank %i of three', (rank) => {
  const found = () => job.report(rank);

  test('has its share of the cores, though it computed before init', () => {
    expect(found()).toMatchObject({ size: 3, isSameWorld: true });
    expect(found().threads).toBeLessThanOrEqual(Math.max(1, availableParallelism() / 3));
  });

  test('gets the sum, mean, min and max in each dtype, and keeps its input', () => {
    const values = [
      [rank + 1, 0 - 3 * rank, 4],
      [6, -9, 12],
      [2, -3, 4],
      [1, -6, 4],
      [3, 0, 4],
    ];
    expect(Object.keys(found().reduced)).toHaveLength(7);
    for (const [dtype, result] of Object.entries(found().reduced)) {
      expect(result).toEqual({ dtypes: Array(4).fill(dtype), values });
    }
    expect(found().complex).toEqual([3, 3]);
  });

  test('sees a NaN of any rank, sums that wrap, means that do not, and all 64 bits', () => {
    expect(found().nan.flat()).toEqual(Array(6).fill('NaN'));
    expect(found().bytes).toEqual([600 % 256, 200]);
    expect(found().huge).toBe(String(2n ** 63n + 1n));
  });

  test('broadcasts, gathers and shards', () => {
    expect(found().broadcast).toEqual([true, false]);
    expect(found().gathered).toEqual([[0, 1, 2], [0, 1, 2].map((each) => [each, 7])]);
    expect(found().empty.flat()).toEqual([0, 2, 0, 2]);
    expect(found().shard).toEqual([rank, rank + 3]);
  });

  test('gets each tensor of a fused list back, and leaks none', () => {
    expect(found()).toMatchObject({ fused: Array(6).fill(true), leaked: 0 });
  });

  test('takes values as they were at the call, in the order of the calls, while timers run', () => {
    expect(found()).toMatchObject({ ordered: [1200, 3], keepsContext: true, timerFired: true });
  });

  test.each([
    ['shape', 'allReduce: the tensor differs between ranks: rank 0 has float32[2, 3], and rank 1 has float32[3, 2].'],
    ['dtype', 'broadcast: tensor 1 differs between ranks: rank 0 has float32[1], and rank 1 has int32[1].'],
    ['rows', 'rank 0 has float32[0], and rank 1 has float32[1].'],
    ['op', 'rank 0 called allReduce (sum) on 1 tensor, and rank 1 called allReduce (max) on 1 tensor.'],
    ['call', 'rank 0 called allGather, and rank 1 called barrier.'],
  ])('is told when ranks differ in %s', (name, message) => {
    expect(found().failures[name]).toMatch(/^INVALID_ARGUMENT /);
    expect(found().failures[name]).toContain(message);
  });

  test("is told of one rank's own failure, and can go on", () => {
    const start = rank === 1 ? '^INVALID_ARGUMENT ' : '^ABORTED allReduce: rank 1 failed: ';
    expect(found().failures.argument).toMatch(new RegExp(`${start}allReduce: expected a tensor`));
    expect(found().failures.poisoned).toMatch(new RegExp(`${start}.*Gather.*9`));
    expect(found().afterFailures).toBe(3);
  });
});

test.each([0, 1])('rank %i does not wait for a rank that has exited', (rank) => {
  expect(job.report(rank).afterExit).toEqual(
    ['barrier', 'allReduce'].map((name) => `ABORTED ${name}: rank 2 has exited without making this call.`),
  );
});
