import { setTimeout } from 'node:timers/promises';
import { grad, jit, keep, memory, scope, tensor, variable, vjp, zeros } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { runScript } from './support/script.js';

// Nothing in this file is left to the collector, so the counts are exact.
describe.each(contextsUnderTest)('memory on $name', ({ context }) => {
  const make = (data) => tensor(data, { context });
  const grownSince = (before) => ({ tensors: memory().tensors - before.tensors, bytes: memory().bytes - before.bytes });
  const NOTHING = { tensors: 0, bytes: 0 };

  test('counts each tensor, and shared bytes once', () => {
    const before = memory();
    {
      using x = zeros([1000], { context });
      using _reshaped = x.reshape([10, 100]);
      expect(grownSince(before)).toEqual({ tensors: 2, bytes: 4000 });
      x.dispose();
      expect(grownSince(before)).toEqual({ tensors: 1, bytes: 4000 });
    }
    expect(grownSince(before)).toEqual(NOTHING);
  });

  test('a scope frees all that it made, also on the first run of a jitted gradient', () => {
    const before = memory();
    scope(() => {
      const x = make([
        [1, 2],
        [3, 4],
      ]);
      jit(grad((a) => a.matmul(a).add([1, 2]).softmax().square().mean()))(x);
      vjp((a) => a.exp(), [x]).pullback([x]);
    });
    expect(grownSince(before)).toEqual(NOTHING);
  });

  test('a scope spares its result, what is kept, variables and what was made outside', () => {
    using outside = make(0);
    const spared = [];
    const result = scope(() => {
      const inner = scope(() => ({ list: [make(1)], map: new Map([['k', make(2)]]), outside, dropped: make(3) }));
      spared.push(keep(make(4)), variable(make(5)), inner.dropped);
      return [inner.list[0], inner.map.get('k'), outside];
    });
    const all = [...result, ...spared];
    expect(all.map((x) => x.isDisposed)).toEqual([false, false, false, false, false, true]);
    for (const x of all) x.dispose();
  });

  test('a scope that throws frees everything', async () => {
    const before = memory();
    const fail = () =>
      make([1])
        .add(make([1, 2, 3]).tile([2]))
        .reshape([7]);
    expect(() => scope(fail)).toThrow(/Reshape/);
    await expect(scope(async () => fail(await setTimeout(1)))).rejects.toThrow(/Reshape/);
    expect(grownSince(before)).toEqual(NOTHING);
  });

  test('async scopes that interleave free only their own', async () => {
    const before = memory();
    const job = (delay) =>
      scope(async () => {
        const early = make(delay);
        await setTimeout(delay);
        const late = early.add(1);
        await setTimeout(delay);
        return late.add(early).item();
      });
    expect(await Promise.all([9, 1, 4].map(job))).toEqual([19, 3, 9]);
    expect(grownSince(before)).toEqual(NOTHING);
  });
});

describe.each(['cpu', 'reference'])('forgotten tensors on %s', (device) => {
  // The reference device takes too long for 5,000, and 500 would be 2 GB all the same.
  const count = device === 'cpu' ? 5000 : 500;

  test(`${count} results of 4 MB stay under 600 MB, with no dispose and no yield`, async () => {
    const { stdout } = await runScript(`
      import { createContext, zeros } from 'haft';
      let x = zeros([1024, 1024], { context: createContext({ device: '${device}' }) });
      for (let i = 0; i < ${count}; i++) x = x.add(1);
      console.log(JSON.stringify([x.max().item(), process.resourceUsage().maxRSS / 1024]));
    `);
    const [value, megabytes] = JSON.parse(stdout);
    expect(value).toBe(count);
    expect(megabytes).toBeLessThan(600);
  });
});
