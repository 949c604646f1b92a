import { fallbackCount } from '@haft/compiler/internal';
import {
  grad,
  jit,
  memory,
  randomNormal,
  randomUniform,
  rawOp,
  scope,
  setSeed,
  shapeOf,
  sizeOf,
  tensor,
  variable,
  variableGrads,
  zeros,
  zerosLike,
} from 'haft';
import { describe, expect, test, vi } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectNoLeak, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('jit on $name', ({ context }) => {
  const make = (data, dtype?) => tensor(data, { context, dtype });
  const anyLength = { signature: [{ dtype: 'float32', shape: [null] }] };

  test('traces once for each shape and each value of another argument', () => {
    const f = jit((x, { scale }) => x.mul(scale));
    const results = [
      [[1], 2],
      [[3], 2],
      [[1, 1], 2],
      [[1], 5],
    ].map(([x, scale]) => values(f(make(x), { scale })));
    expect([results, f.traceCount]).toEqual([[[2], [6], [2, 2], [5]], 3]);
  });

  test('takes and gives trees', () => {
    const f = jit(({ a, b: [c] }) => ({ sum: a.add(c), same: [a, a], label: 'x', map: new Map([['k', c]]) }));
    const { sum, same, label, map } = f({ a: make(1), b: [make(2)] });
    same[0].dispose();
    expect([sum.item(), same[1].item(), label, map.get('k').item()]).toEqual([3, 1, 'x', 2]);
  });

  test('a signature with a free size is traced once, and checked in every call', () => {
    const f = jit(
      (x) =>
        x
          .reshape([sizeOf(x, 0), 1])
          .mul(shapeOf(x).cast('float32'))
          .sum(),
      anyLength,
    );
    expect([[1], [1, 2], [1, 2, 3]].map((x) => f(make(x)).item())).toEqual([1, 6, 18]);
    expect(f.traceCount).toBe(1);
    expect(failure(() => f(make([[1]]))).message).toMatch(/argument 0 is float32\[\?\], but it is float32\[1, 1\]/);
  });

  test('keeps working through more shapes than it caches', () => {
    const f = jit((x) => x.add(1).sum(), anyLength);
    for (let n = 0; n < 300; n++) expect(scope(() => f(zeros([n % 150], { context })).item())).toBe(n % 150);
  });

  test('a free size points to partialShape and shapeOf', () => {
    const error = failure(() => jit((x) => x.shape, anyLength)(make([1])), 'FAILED_PRECONDITION');
    expect(error.message).toMatch(/x\.partialShape.*shapeOf\(x\)/);
  });

  test('reading a traced value explains tracing', () => {
    const error = failure(() => jit((x) => x.item())(make(1)), 'FAILED_PRECONDITION');
    expect(error.message).toMatch(/is traced.*jit runs your function once/);
  });

  test('a tensor that escapes its trace says so', () => {
    const escaped = [];
    scope(() => jit((x) => escaped.push(x.neg()))(make(1)));
    expect(failure(() => escaped[0].add(make(1))).message).toMatch(/made while a function was traced/);
    expect(failure(() => jit((x) => x.add(escaped[0]))(make(1))).message).toMatch(/made while a function was traced/);
  });

  test('refuses a promise and a typed array', () => {
    expect(failure(() => jit(async (x) => x)(make(1))).message).toMatch(/must be synchronous/);
    expect(failure(() => grad(async (x) => x)(make(1))).message).toMatch(/must be synchronous/);
    expect(failure(() => jit((x) => x)(new Float32Array(1))).message).toMatch(/tensor\(values\)/);
  });

  test('warns once about repeated tracing', () => {
    using warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const f = jit((x, n) => x.add(n));
    for (let n = 0; n < 20; n++) f(make(1), n);
    expect(warn).toHaveBeenCalledOnce();
  });

  test('a shape may come from the data', () => {
    const f = jit((x) => zeros([x.argMax().add(1)]).add(x.max()));
    expect(
      [
        [5, 1, 1],
        [1, 1, 7],
      ].map((x) => values(f(make(x)))),
    ).toEqual([[5], [7, 7, 7]]);
  });

  test('a capture outlives its scope, until the function is disposed', () => {
    expectNoLeak(() => {
      using f = scope(() => {
        const captured = make(10);
        const add = jit((x) => x.add(captured));
        add(make(0));
        return add;
      });
      expect(f(make(1)).item()).toBe(11);
    });
  });

  test('nests, also with captures from the trace around it', () => {
    const inner = jit((x) => x.square());
    const outer = jit((x) => jit((y) => inner(y).add(x))(x.add(1)));
    expect([outer(make(2)).item(), grad(outer)(make(2)).item()]).toEqual([11, 7]);
  });

  describe('variables', () => {
    test('are read and assigned in order, in every call', () => {
      const v = variable(make(1));
      const f = jit(() => {
        const before = v.read();
        v.assignAdd(1);
        v.assign(v.mul(10));
        return [before, v];
      });
      expect([f(), f()].map((pair) => pair.map((x) => x.item()))).toEqual([
        [1, 20],
        [20, 210],
      ]);
    });

    test('a value that was read never changes', () => {
      const v = variable(zeros([5000], { context }));
      const step = jit(() => void v.assignAdd(v.add(1)));
      step();
      const snapshot = v.read();
      step();
      step();
      expect([snapshot.max().item(), v.min().item()]).toEqual([1, 7]);
    });

    test('can be swapped, and one can come in twice', () => {
      const [a, b] = [variable(make([1, 1])), variable(make([2, 2]))];
      const swap = jit((x, y) => {
        const old = x.read();
        x.assign(y);
        y.assign(old.add(y));
      });
      swap(a, b);
      expect([values(a), values(b)]).toEqual([
        [2, 2],
        [3, 3],
      ]);
      swap(a, a);
      expect(values(a)).toEqual([4, 4]);
    });

    test('a call that fails changes none', () => {
      const v = variable(make([1, 2]));
      const f = jit((index) => v.assignAdd([1, 1]).gather(index));
      expect(failure(() => f(make([2], 'int32'))).message).toMatch(/GatherV2: index 2/);
      expect(values(v)).toEqual([1, 2]);
    });

    test('keep their dtype and shape', () => {
      const v = variable(make([1, 2]), { name: 'w' });
      expect(failure(() => v.assign([1])).message).toMatch(/'w' holds float32\[2\], not float32\[1\]/);
      expect(failure(() => v.assign(make([1n, 2n]))).message).toMatch(/not int64\[2\]/);
    });

    test('one made in the first trace is initialised once, and a later trace may make none', () => {
      const state = {};
      const f = jit((x) => {
        state.total ??= variable(zerosLike(x).add(100));
        return state.total.assignAdd(x).read();
      });
      expect([f(make(1)).item(), f(make(2)).item()]).toEqual([101, 103]);
      const g = jit((x) => variable(x).read());
      g(make(1));
      expect(failure(() => g(make([1])), 'FAILED_PRECONDITION').message).toMatch(/traced again/);
    });

    test('a tape outside finds those that a function captured', () => {
      const [w, frozen] = [variable(make(3)), variable(make(2), { trainable: false })];
      const { grads } = variableGrads(jit(() => w.square().mul(frozen)));
      expect([...grads].map(([each, gradient]) => [each, gradient.item()])).toEqual([[w, 12]]);
    });

    test('a disposed one frees its memory, and stops the function that captured it', () => {
      const before = memory().bytes;
      const v = scope(() => variable(zeros([1000], { context })));
      const f = jit(() => v.sum());
      f().dispose();
      v.dispose();
      expect(memory().bytes).toBeLessThanOrEqual(before);
      expect(failure(f, 'FAILED_PRECONDITION').message).toMatch(/has no value/);
    });
  });

  describe('random numbers', () => {
    test('a seed gives those of TensorFlow', () => {
      // tf.random.stateless_uniform([3], seed=[7, 0])
      expect(values(randomUniform([3], { seed: 7, context }))).toEqual(
        [0.7470788, 0.6721802, 0.05777955].map(Math.fround),
      );
    });

    test('without a seed, each call draws anew, and setSeed repeats the run, eagerly or jitted', () => {
      const draw = () => randomNormal([4], { context });
      const twice = (f) => {
        setSeed(5);
        return [values(f()), values(f())];
      };
      const [first, second] = twice(draw);
      expect(first).not.toEqual(second);
      expect(twice(jit(draw))).toEqual([first, second]);
      expectNoLeak(draw);
    });

    test('two variables made in one trace start differently', () => {
      const made = [];
      jit(() => void made.push(variable(randomNormal([4], { context })), variable(randomNormal([4], { context }))))();
      expect(values(made[0])).not.toEqual(values(made[1]));
    });

    test('they have the moments asked for', () => {
      const x = randomNormal([200_000], { seed: 1, mean: 3, stddev: 2, context });
      expect(x.mean().item()).toBeCloseTo(3, 1);
      expect(x.sub(3).square().mean().item()).toBeCloseTo(4, 1);
      const dice = randomUniform([1000], { seed: 1, min: 1, max: 7, dtype: 'int32', context });
      expect([...new Set(values(dice))].sort()).toEqual([1, 2, 3, 4, 5, 6]);
    });
  });

  test('strings and numbers mix in one function, with no numeric fallback', () => {
    const before = fallbackCount();
    const f = jit((names, scores) => rawOp('GatherV2', [names, scores.argMax(), make(0, 'int32')])[0]);
    expect([f(make(['a', 'b']), make([1, 2])).item(), fallbackCount()]).toEqual(['b', before]);
  });
});
