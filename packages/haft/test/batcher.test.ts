import { setImmediate } from 'node:timers/promises';
import { Batcher, memory, scope, tensor } from 'haft';
import { expect, test } from 'vitest';
import { settled } from './support/settle.js';
import { failure } from './support/values.js';

/** Doubles `x`, and notes the shape of each batch. */
function doubling(options?) {
  const shapes = [];
  const batcher = new Batcher(({ x }) => {
    shapes.push(x.shape);
    return { y: x.mul(2) };
  }, options);
  const ask = (values, signal?) =>
    scope(async () => (await batcher.run({ x: tensor(values) }, { signal })).y.toArray());
  return { shapes, ask };
}

test('requests of one type are joined up to the limit, and each gets its own rows', async () => {
  const { shapes, ask } = doubling({ maxBatchSize: 4 });
  const before = await settled(memory);
  const answers = await Promise.all([
    ask([1, 2]),
    ask([[3, 4]]),
    ask([5, 6, 7]),
    ask([8]),
    ask(9),
    ask([1, 1, 1, 1, 1]),
  ]);
  expect(answers).toEqual([[2, 4], [[6, 8]], [10, 12, 14], [16], 18, [2, 2, 2, 2, 2]]);
  expect(shapes).toEqual([[3], [1, 2], [3], [], [5]]);
  await setImmediate();
  expect(memory()).toEqual(before);
});

test('strings, 64-bit integers, bools and requests without rows are joined and split', async () => {
  const sizes = [];
  const batcher = new Batcher((inputs) => {
    sizes.push(inputs.text.shape[0]);
    return inputs;
  });
  const requests = [['a', 'é'], [], ['']].map((text) => ({
    text,
    id: text.map((each) => 2n ** 60n + BigInt(each.length)),
    flag: text.map((each) => each === 'a'),
  }));
  const dtypes = { text: 'string', id: 'int64', flag: 'bool' };
  const ask = async (request) => {
    const inputs = Object.entries(request).map(([name, values]) => [name, tensor(values, { dtype: dtypes[name] })]);
    const { text, id, flag } = await batcher.run(Object.fromEntries(inputs));
    return { text: await text.toArray(), id: await id.toArray(), flag: await flag.toArray() };
  };
  expect(await scope(() => Promise.all(requests.map(ask)))).toEqual(requests);
  expect(sizes).toEqual([3]);
});

test('results are in the context of the inputs', async () => {
  const x = tensor([1]);
  const { y } = await new Batcher((inputs) => ({ y: inputs.x })).run({ x });
  expect([y.context === x.context, y.item(), x.item()]).toEqual([true, 1, 1]);
});

test('outputs without rows are computed for each request alone', async () => {
  const batcher = new Batcher(({ x }) => ({ total: x.sum() }));
  const answers = await Promise.all([[1, 2], [10], [20, 30]].map((values) => batcher.run({ x: tensor(values) })));
  expect(answers.map(({ total }) => total.item())).toEqual([3, 10, 50]);
});

test('a request too many is refused, and an aborted one leaves the queue at once', async () => {
  const { shapes, ask } = doubling({ maxWaiting: 2 });
  const controller = new AbortController();
  const [first, second] = [ask([1], controller.signal), ask([2])];
  await expect(ask([3])).rejects.toMatchObject({ code: 'RESOURCE_EXHAUSTED' });
  controller.abort();
  await expect(first).rejects.toMatchObject({ code: 'CANCELLED' });
  expect(await Promise.all([second, ask([4])])).toEqual([[4], [8]]);
  expect(shapes).toEqual([[2]]);
});

test('a running batch is cancelled only when all its requests are', async () => {
  const signals = [];
  const batcher = new Batcher((_, signal) => {
    signals.push(signal);
    return new Promise((__, reject) => signal.addEventListener('abort', reject));
  });
  const clients = [new AbortController(), new AbortController()];
  const outcomes = clients.map(({ signal }) => batcher.run({ x: tensor([1]) }, { signal }).catch(({ code }) => code));
  while (signals.length === 0) await setImmediate();
  clients[0].abort();
  expect([await outcomes[0], signals[0].aborted]).toEqual(['CANCELLED', false]);
  clients[1].abort();
  expect([await outcomes[1], signals[0].aborted]).toEqual(['CANCELLED', true]);
});

test('bad arguments are refused', async () => {
  failure(() => new Batcher(undefined));
  failure(() => new Batcher((x) => x, { maxBatchSize: 0 }));
  for (const inputs of [null, tensor([1]), { x: [1] }]) {
    await expect(new Batcher((x) => x).run(inputs)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  }
});
