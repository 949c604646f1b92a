import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { Dataset, memory, range, scope, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { settled } from '../../haft/test/support/settle.js';
import { failure } from '../../haft/test/support/values.js';

describe('fromTensors', () => {
  const numbers = () => Dataset.fromTensors({ x: range(0, 5), y: [range(10, 15)] });

  async function pass(dataset) {
    const seen = [];
    for await (const { x, y } of dataset) {
      expect(await y[0].sub(10).toArray()).toEqual(await x.toArray());
      seen.push(await x.toArray());
    }
    expect(seen).toHaveLength(dataset.size);
    return seen;
  }

  test('gives rows or batches, with or without the remainder', async () => {
    expect(await pass(numbers())).toEqual([0, 1, 2, 3, 4]);
    expect(await pass(numbers().batch(2))).toEqual([[0, 1], [2, 3], [4]]);
    expect(await pass(numbers().batch(2, { dropRemainder: true }))).toEqual([
      [0, 1],
      [2, 3],
    ]);
  });

  test('shuffles anew on each pass, in an order that the seed fixes', async () => {
    const shuffled = numbers().shuffle({ seed: 3 });
    const [first, second] = [await pass(shuffled), await pass(shuffled)];
    expect(first.toSorted()).toEqual([0, 1, 2, 3, 4]);
    expect(second).not.toEqual(first);
    expect(await pass(numbers().shuffle({ seed: 3 }))).toEqual(first);
  });

  test('refuses tensors of different lengths, and a batch of nothing', () => {
    expect(() => Dataset.fromTensors([range(0, 2), range(0, 3)])).toThrow(/\[2\], \[3\]/);
    expect(() => numbers().batch(0)).toThrow(/positive/);
  });
});

const upTo = (count) => Array.from({ length: count }, (_, n) => n);

/** The values of one epoch, whose tensors it frees. */
async function collect(dataset, epoch = 0) {
  const seen = [];
  for await (const element of dataset.pass(epoch)) {
    seen.push(element.toArray ? await element.toArray() : element);
    element.dispose?.();
  }
  return seen;
}

const SOURCES = {
  'an array': (count) => Dataset.from(upTo(count)).map((n) => tensor(n)),
  'an async generator': (count) =>
    Dataset.from(async function* () {
      for (const n of upTo(count)) yield tensor(await n);
    }),
};

describe.each(Object.entries(SOURCES))('over %s', (_, source) => {
  test('any pipeline gives what the same steps give on a list, and leaks nothing', async () => {
    const size = fc.integer({ min: 1, max: 4 });
    const step = fc.oneof(
      size.map((n) => [(d) => d.map(async (x) => x.mul(n).add(1)), (list) => list.map((x) => x * n + 1)]),
      size.map((n) => [(d) => d.filter((x) => x.mod(n + 1).item() > 0), (list) => list.filter((x) => x % (n + 1) > 0)]),
      size.map((n) => [(d) => d.take(3 * n - 3), (list) => list.slice(0, 3 * n - 3)]),
      size.map((n) => [(d) => d.prefetch(n), (list) => list]),
      fc
        .tuple(size, fc.nat(), fc.boolean())
        .map(([count, any, dropRemainder]) => [
          (d) => d.shard(count, any % count, { dropRemainder }),
          (list) =>
            list.filter(
              (_, i) => i % count === any % count && (!dropRemainder || i < list.length - (list.length % count)),
            ),
        ]),
    );
    const before = await settled(memory);
    const property = fc.asyncProperty(
      fc.nat(14),
      fc.array(step, { maxLength: 4 }),
      size,
      async (count, steps, batchSize) => {
        const dataset = steps.reduce((d, [apply]) => apply(d), source(count)).batch(batchSize);
        const list = steps.reduce((values, [, apply]) => apply(values), upTo(count));
        const batches = upTo(Math.ceil(list.length / batchSize)).map((n) =>
          list.slice(n * batchSize, (n + 1) * batchSize),
        );
        expect(await collect(dataset)).toEqual(batches);
        expect(dataset.size ?? batches.length).toBe(batches.length);
      },
    );
    await fc.assert(property, { seed: 2, numRuns: 150 });
    await setImmediate();
    expect(memory()).toEqual(before);
  });

  test('a seeded shuffle depends on the epoch alone, and its shards cover it once', async () => {
    const make = () => source(40).shuffle({ seed: 1, bufferSize: 8 });
    const [first, second] = [await collect(make(), 0), await collect(make(), 1)];
    expect(second).not.toEqual(first);
    expect(await collect(make(), 1)).toEqual(second);
    const shards = await Promise.all([0, 1, 2].map((index) => collect(make().shard(3, index), 1)));
    expect(shards.flat().toSorted((a, b) => a - b)).toEqual(upTo(40));
  });

  test('what is buffered outlives a scope for each step, and is freed when the consumer leaves', async () => {
    const before = await settled(memory);
    const elements = source(30).shuffle({ seed: 1, bufferSize: 5 }).prefetch(3).pass(0);
    const seen = new Set();
    for (let n = 0; n < 10; n++) seen.add(await scope(async () => (await elements.next()).value.item()));
    await elements.return();
    for (let turn = 0; turn < 3; turn++) await setImmediate();
    expect([seen.size, memory()]).toEqual([10, before]);
  });

  test('a failure comes in its turn, also through prefetch', async () => {
    const failing = source(9).map((x) => (x.item() === 2 ? Promise.reject(new Error('third')) : x));
    const elements = failing.prefetch(4).pass(0);
    expect([(await elements.next()).value.item(), (await elements.next()).value.item()]).toEqual([0, 1]);
    await expect(elements.next()).rejects.toThrow('third');
  });
});

test('it is lazy, and prefetch reads ahead by its count', async () => {
  let made = 0;
  const endless = Dataset.from(function* () {
    for (;;) yield made++;
  });
  const elements = endless.prefetch(3).pass(0);
  expect(made).toBe(0);
  await elements.next();
  await setImmediate();
  expect(made).toBe(4);
});

test('the tensors of an array, and those that a callback keeps, stay their owner’s', async () => {
  const [mine, constant] = [tensor(1), tensor(2)];
  expect(await collect(Dataset.from([mine]).map(() => constant))).toEqual([2]);
  expect(await collect(Dataset.from([mine, mine]).batch(2))).toEqual([[1, 1]]);
  expect([mine.isDisposed, constant.isDisposed]).toEqual([false, false]);
});

test('batches make tensors of plain values, and name a part that does not fit', async () => {
  const rows = [1, 2].map((n) => ({ x: [n, -n], name: `row ${n}`, pair: [tensor(n), new Int32Array([n])] }));
  const [{ x, name, pair }] = await collect(Dataset.from(rows).batch(2));
  const seen = [x, name, ...pair].map(async (each) => [each.dtype, await each.toArray()]);
  expect(await Promise.all(seen)).toEqual([
    [
      'float32',
      [
        [1, -1],
        [2, -2],
      ],
    ],
    ['string', ['row 1', 'row 2']],
    ['float32', [1, 2]],
    ['int32', [[1], [2]]],
  ]);
  const uneven = Dataset.from([{ x: tensor([1]) }, { x: tensor([1, 2]) }]).batch(2);
  await expect(collect(uneven)).rejects.toThrow('element.x is float32[1] in one element and float32[2] in another');
});

test('split gives two fixed sides, even after a shuffle', async () => {
  const [rest, heldOut] = Dataset.from(upTo(20)).shuffle({ seed: 4 }).split(0.25);
  const sides = [await collect(rest, 0), await collect(heldOut, 3)];
  expect(sides.map((side) => side.length)).toEqual([15, 5]);
  expect(sides.flat().toSorted((a, b) => a - b)).toEqual(upTo(20));
});

test('an iterator gives one pass, and bad arguments are refused', async () => {
  const dataset = Dataset.from([1, 2].values());
  expect(await collect(dataset)).toEqual([1, 2]);
  await expect(collect(dataset)).rejects.toMatchObject({ code: 'FAILED_PRECONDITION' });
  failure(() => Dataset.from(5));
  failure(() => dataset.map());
  failure(() => dataset.shard(2, 2));
  failure(() => dataset.shuffle({ seed: 0.5 }));
  failure(() => dataset.split(0.5));
});
