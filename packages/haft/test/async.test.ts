import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import * as haft from 'haft';
import {
  Adam,
  cond,
  createContext,
  grad,
  jit,
  keep,
  memory,
  ones,
  rawOp,
  scope,
  tensor,
  variable,
  whileLoop,
  withSignal,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { cpu } from './support/contexts.js';
import { alwaysQueuedContext, holdComputeThread } from './support/queues.js';
import { settled } from './support/settle.js';
import { expectClose, failure, values } from './support/values.js';

const asyncContext = (options = {}) => createContext({ mode: 'async', ...options });
const ints = (list, context) => tensor(list, { dtype: 'int32', context });
/** Too large to run on the calling thread. Each element is 256. */
const product = (context) => scope(() => ones([256, 256], { context }).matmul(ones([256, 256], { context })));
const codeOf = (promise) =>
  promise.then(
    () => 'OK',
    (error) => error.code,
  );
const forever = jit((x) =>
  whileLoop(
    (y) => y.sum().greater(0),
    (y) => y.mul(1),
    x,
  ),
);

describe('dispatch', () => {
  test('ops and jitted functions return pending kTfrt handles, whose shapes are known', async () => {
    const context = asyncContext();
    const release = holdComputeThread();
    const y = product(context);
    const z = jit((x) => x.add(1).sum(0))(y);
    const small = tensor([1], { context }).add(1);
    expect([y.handle.kind, context.kind]).toEqual(['kTfrt', 'kTfrt']);
    expect([y.shape, z.shape]).toEqual([[256, 256], [256]]);
    await setImmediate();
    expect([y.status, z.status, small.status]).toEqual(['pending', 'pending', 'pending']);
    release();
    expect(await small.toArray()).toEqual([2]);
    expect([y.status, z.status]).toEqual(['ready', 'ready']);
    expect((await z.data())[0]).toBe(256 * 257);
  });

  test('queued ops are computed while JavaScript does something else', () => {
    const context = asyncContext();
    const release = holdComputeThread();
    const last = product(context).mul(2).add(1);
    release();
    // An eager product waits for its turn on the compute thread, and touches no queue.
    product(cpu);
    expect(last.handle.producer.collect()).toBe(true);
  });

  test('a synchronous read drives pending work to its end, also through shapes that depend on data', () => {
    const context = alwaysQueuedContext();
    const [distinct] = rawOp('Unique', [ints([3, 1, 3, 2], context).mul(2)]);
    const doubled = distinct.add(distinct);
    expect(doubled.shape).toEqual([3]);
    expect(values(doubled)).toEqual([12, 4, 8]);
    expect(String(doubled.sum())).toContain('24');
  });

  test('what is known at dispatch is thrown at once, however long the queue', async () => {
    const context = asyncContext();
    using _ = holdComputeThread();
    const y = product(context);
    expect(failure(() => y.matmul(ones([3, 3], { context }))).message).toContain('MatMul');
    failure(() => y.add(ints([1], context)));
    failure(() => y.reshape([7]));
    failure(() => y.add(tensor(1, { context: createContext({ device: 'reference' }) })));
  });

  test('on one device async wins over eager, and bytes are shared', async () => {
    const context = asyncContext();
    const [a, b] = [tensor([1, 2], { context: cpu }), tensor([10, 20], { context })];
    expect(a.add(b).context).toBe(context);
    expect(jit((x) => x.add(b))(a).context).toBe(context);
    const before = (await settled(memory)).bytes;
    expect(a.to(context).handle.kind).toBe('kTfrt');
    expect(b.to(cpu).handle.kind).toBe('kEager');
    expect(memory().bytes).toBe(before);
    expect(values(product(context).to(cpu))[0]).toBe(256);
  });

  test('a random draw in an async context leaves eager ones eager, and the stream in order', async () => {
    const draw = (contexts) => {
      haft.setSeed(3);
      return contexts.map((context) => haft.randomNormal([2], { context }));
    };
    const context = asyncContext();
    product(context);
    const mixed = draw([context, cpu, context]);
    expect(mixed.map((x) => x.handle.kind)).toEqual(['kTfrt', 'kEager', 'kTfrt']);
    expect(mixed.map(values)).toEqual(draw([cpu, cpu, cpu]).map(values));
  });

  test('a device without a queue of its own computes from the event loop', async () => {
    const y = tensor([1, 2], { context: asyncContext({ device: 'reference' }) }).add(1);
    expect(y.status).toBe('pending');
    expect(await y.toArray()).toEqual([2, 3]);
  });

  test.each([
    [{ mode: 'lazy' }, 'mode'],
    [{ queue: {} }, "mode: 'async'"],
    [{ mode: 'async', queue: 5 }, 'queue'],
    [{ mode: 'async', queue: { maxLength: 0 } }, 'maxLength'],
    [{ mode: 'async', queue: { bytes: 1 } }, 'bytes'],
    [{ mode: 'async', signal: {} }, 'AbortSignal'],
  ])('createContext refuses %j', (options, cause) => {
    expect(failure(() => createContext(options)).message).toContain(cause);
  });
});

describe.each([
  { name: 'an idle queue', make: asyncContext },
  { name: 'a busy queue', make: alwaysQueuedContext },
  { name: 'the reference device', make: () => asyncContext({ device: 'reference' }) },
])('with $name', ({ make }) => {
  test('a failure poisons what depends on it, names its op and line, and spares the rest', async () => {
    const context = make();
    const x = tensor([1, 2, 3], { context });
    const before = x.add(1);
    const lookUp = () => x.gather(ints([7], context));
    const bad = lookUp();
    const dependent = jit((y) => y.mul(2))(bad.add(1));
    const after = x.mul(3);

    const error = await dependent.data().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(haft.StatusError);
    expect(error.code).toBe('INVALID_ARGUMENT');
    expect(error.message).toMatch(/GatherV2.*7/);
    expect(error.stack).toMatch(/at lookUp .*async\.test\.ts/);
    expect([bad.status, dependent.status, dependent.dtype]).toEqual(['failed', 'failed', 'float32']);
    expect(bad.handle.status).toBe(error);
    expect(failure(() => bad.dataSync())).toBe(error);
    expect(String(bad)).toContain('failed: GatherV2');
    expect(await codeOf(bad.neg().ready())).toBe('INVALID_ARGUMENT');
    expect([await before.toArray(), await after.toArray()]).toEqual([
      [2, 3, 4],
      [3, 6, 9],
    ]);

    await expect(context.wait()).rejects.toBe(error);
    expect(failure(() => context.waitSync())).toBe(error);
    context.clearError();
    await context.wait();
    expect(bad.status).toBe('failed');
  });

  test('a failed value is never assigned, and a failed step changes no variable', async () => {
    const context = make();
    const [w, count] = [variable(tensor([1, 2], { context })), variable(tensor(0, { context }))];
    const step = jit((index) => {
      count.assignAdd(1);
      w.assign(w.mul(2).gather(index));
    });
    step(ints([1, 0], context));
    step(ints([0, 9], context));
    w.assign(w.gather(ints([5, 5], context)));
    step(ints([0, 1], context));
    expect([await w.toArray(), await count.toArray()]).toEqual([[8, 4], 2]);
    expect(await codeOf(context.wait())).toBe('INVALID_ARGUMENT');
  });

  test('tapes, loops and branches give what arithmetic does', async () => {
    const context = make();
    const x = tensor(2, { context });
    expectClose([await grad(grad((y) => y.mul(y).mul(y)))(x).toArray()], [12]);
    const fifthPower = jit((base) => {
      const initial = { n: ints(0, context), y: haft.onesLike(base) };
      const { y } = whileLoop(
        ({ n }) => n.less(5),
        ({ n, y }) => ({ n: n.add(1), y: y.mul(base) }),
        initial,
      );
      return cond(
        y.greater(0),
        () => y,
        () => y.neg(),
      );
    });
    const { value, grad: slope } = haft.valueAndGrad(fifthPower)(x.neg());
    expect([await value.toArray(), await slope.toArray()]).toEqual([32, -80]);
  });

  test('a jitted optimizer step trains, and leaks nothing', async () => {
    const context = make();
    const w = variable(tensor([5, -3], { context }));
    const adam = new Adam({ learningRate: 0.2 });
    const step = jit((target) => adam.minimize(() => w.sub(target).square().sum()));
    const train = async (steps) => {
      for (let i = 0; i < steps; i++) scope(() => void step(tensor([1, 2], { context })));
      await context.wait();
    };
    await train(1);
    const before = await settled(memory);
    await train(300);
    expect(memory()).toEqual(before);
    expectClose(await w.toArray(), [1, 2], 1e-3);
  });

  test('a running loop is cancelled between iterations, and the context carries on', async () => {
    const context = make();
    const controller = new AbortController();
    const x = tensor([1], { context });
    const before = await settled(memory);
    await scope(async () => {
      const endless = withSignal(controller.signal, () => forever(x));
      const later = x.add(1);
      for (let turn = 0; turn < 20; turn++) await setImmediate();
      expect(endless.status).toBe('pending');
      controller.abort('enough');
      await expect(endless.data()).rejects.toMatchObject({ code: 'CANCELLED', cause: 'enough' });
      expect(await later.toArray()).toEqual([2]);
    });
    expect(memory()).toEqual(before);
  });
});

describe('variables', () => {
  test('are used in the order of the calls, across contexts', async () => {
    const first = asyncContext();
    const v = variable(tensor(1, { context: cpu }));
    const release = holdComputeThread();
    const slowTwo = product(first).mean().div(128);
    const old = v.mul(slowTwo);
    v.assign(v.add(slowTwo));
    const other = asyncContext();
    v.assign(v.mul(tensor(10, { context: other })));
    const read = v.data();
    release();
    v.assignAdd(5);
    expect([v.item(), (await read)[0], old.item()]).toEqual([35, 30, 2]);
  });

  test('any interleaving of updates and reads gives what running them one by one gives', async () => {
    const contexts = [cpu, asyncContext(), asyncContext({ queue: { maxLength: 3 } })];
    const action = fc.record({
      kind: fc.constantFrom('add', 'copy', 'read', 'fail', 'turn'),
      context: fc.nat(2),
      target: fc.nat(1),
      amount: fc.integer({ min: -9, max: 9 }),
    });
    const property = fc.asyncProperty(fc.array(action, { maxLength: 30 }), (actions) =>
      scope(async () => {
        // Large enough to go to the compute thread.
        const variables = [0, 1].map(() => variable(haft.zeros([2 ** 18], { context: cpu })));
        const expected = [0, 0];
        const reads = [];
        for (const { kind, context: index, target, amount } of actions) {
          const [v, context] = [variables[target], contexts[index]];
          const x = tensor(amount, { context });
          if (kind === 'add') {
            v.assignAdd(x.broadcastTo(v.shape));
            expected[target] += amount;
          } else if (kind === 'copy') {
            v.assign(variables[1 - target].add(x));
            expected[target] = expected[1 - target] + amount;
          } else if (kind === 'read') {
            reads.push([v.add(x).max(), expected[target] + amount]);
          } else if (kind === 'fail' && context !== cpu) {
            v.assign(v.add(tensor([1], { context }).gather(ints([4], context))));
          } else {
            await setImmediate();
          }
        }
        for (const [read, value] of reads) expect(await read.toArray()).toBe(value);
        expect(variables.map((v) => v.min().item())).toEqual(expected);
        for (const v of variables) v.dispose();
      }),
    );
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });
});

describe('memory', () => {
  test('tensors, variables and functions that queued work needs may be disposed', async () => {
    const context = asyncContext();
    const before = await settled(memory);
    const release = holdComputeThread();
    const result = scope(() => {
      using v = variable(product(context));
      using f = jit((x) => x.add(v).max());
      return f(product(context));
    });
    const read = result.data();
    result.dispose();
    release();
    expect([...(await read)]).toEqual([512]);
    expect(await settled(memory)).toEqual(before);
  });

  test.each([
    { queue: { maxLength: 4 }, mostBytes: 6 * 2 ** 20 },
    { queue: { maxBytes: 8 * 2 ** 20 }, mostBytes: 7 * 2 ** 20 },
  ])('a producer that runs ahead is held to $queue', ({ queue, mostBytes }) => {
    const context = asyncContext({ queue });
    using total = variable(haft.zeros([2 ** 18], { context }));
    context.waitSync();
    const baseline = memory().bytes;
    let peak = 0;
    for (let i = 0; i < 200; i++) {
      scope(() => void total.assignAdd(tensor(new Float32Array(2 ** 18).fill(1), { context })));
      peak = Math.max(peak, memory().bytes - baseline);
    }
    expect(peak).toBeLessThanOrEqual(mostBytes + 3 * 2 ** 20);
    expect(total.min().item()).toBe(200);
  });

  test('ready() waits for room without blocking', async () => {
    const context = asyncContext({ queue: { maxLength: 2 } });
    const x = tensor(new Float32Array(2 ** 20), { context });
    const release = holdComputeThread();
    x.add(1);
    await context.ready();
    x.add(2);
    let hasRoom = false;
    const room = context.ready().then(() => (hasRoom = true));
    for (let turn = 0; turn < 5; turn++) await setImmediate();
    expect(hasRoom).toBe(false);
    release();
    expect(await room).toBe(true);
  });

  test('interleaved async scopes each free their own tensors', async () => {
    const context = alwaysQueuedContext();
    const before = await settled(memory);
    const survivors = await Promise.all(
      Array.from({ length: 50 }, (_, n) =>
        scope(async () => {
          const x = tensor(n, { context });
          for (let turn = 0; turn < n % 7; turn++) await setImmediate();
          const inner = await scope(async () => x.add(await x.mul(2).toArray()));
          await setImmediate();
          expect(x.isDisposed).toBe(false);
          return keep(inner.add(1));
        }),
      ),
    );
    expect(survivors.map((x) => x.item())).toEqual(survivors.map((_, n) => 3 * n + 1));
    expect(memory().tensors).toBe(before.tensors + 50);
  });
});

describe('cancellation', () => {
  test('reaches work on the device and work that waits for it, and leaves variables and other work alone', async () => {
    const context = asyncContext();
    const controller = new AbortController();
    const v = variable(tensor(1, { context }));
    const release = holdComputeThread();
    const [queued, waiting] = withSignal(controller.signal, () => {
      const y = product(context);
      v.assign(y.max());
      return [y, v.add(1)];
    });
    const [dependent, unrelated] = [queued.add(1), product(context)];
    expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);
    controller.abort();
    expect(await Promise.all([queued, waiting].map((x) => codeOf(x.ready())))).toEqual(['CANCELLED', 'CANCELLED']);
    release();
    expect(await codeOf(dependent.ready())).toBe('CANCELLED');
    expect([unrelated.max().item(), v.item()]).toEqual([256, 1]);
    expect(getEventListeners(controller.signal, 'abort')).toHaveLength(0);
  });

  test('a context’s signal also cancels what is dispatched later', async () => {
    const controller = new AbortController();
    const context = asyncContext({ signal: controller.signal });
    const done = tensor(1, { context }).add(1);
    controller.abort();
    expect([await codeOf(done.ready()), await codeOf(done.add(1).ready())]).toEqual(['OK', 'CANCELLED']);
  });

  test('withSignal refuses an aborted signal and an async callback', () => {
    failure(() => withSignal(AbortSignal.abort(), () => 1), 'CANCELLED');
    expect(failure(() => withSignal(new AbortController().signal, async () => 1)).message).toContain('promise');
    failure(() => withSignal(undefined, () => 1));
  });
});
