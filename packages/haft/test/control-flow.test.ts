import { referenceDevice } from '@haft/compiler/internal';
import {
  concat,
  cond,
  customGradient,
  grad,
  jit,
  list,
  randomUniform,
  rawOp,
  scope,
  switchCase,
  tensor,
  variable,
  variableGrads,
  whileLoop,
  zeros,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest, observedContext } from './support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from './support/values.js';

/** The ways to take a derivative of some order: eagerly, inside a trace, and of the traced function from outside. */
const WAYS = {
  eager: (f, order) => nth(f, order),
  'inside jit': (f, order) => jit(nth(f, order)),
  'around jit': (f, order) => nth(jit(f), order),
  'alternating with jit': (f, order) => (order === 0 ? jit(f) : jit(grad(WAYS['alternating with jit'](f, order - 1)))),
};

function nth(f, order) {
  return order === 0 ? f : grad(nth(f, order - 1));
}

describe.each(contextsUnderTest)('on $name', ({ context }) => {
  const real = (value) => tensor(value, { dtype: 'float64', context });
  const int = (value) => tensor(value, { dtype: 'int32', context });
  const repeat = (count, step, initial) =>
    whileLoop(
      ([i]) => i.less(count),
      ([i, x]) => [i.add(1), step(x, i)],
      [int(0), initial],
    )[1];

  describe.each(Object.entries(WAYS))('%s', (_, derive) => {
    /** Checks the value and the first derivatives at `at`, and that nothing is left behind. */
    function expectDerivatives(f, at, expected) {
      for (const [order, wanted] of expected.entries())
        expectNoLeak(() => expectClose(derive(f, order)(real(at)), wanted, 1e-12));
    }

    test('cond takes one branch, to the third derivative', () => {
      const f = (x) =>
        cond(
          x.greater(0),
          () => x.mul(x).mul(x),
          () => x.sin(),
        );
      expectDerivatives(f, 2, [8, 12, 12, 6]);
      expectDerivatives(f, -1, [Math.sin(-1), Math.cos(-1), -Math.sin(-1), -Math.cos(-1)]);
    });

    test('the branch not taken adds no NaN to the gradient', () => {
      expectDerivatives(
        (x) =>
          cond(
            x.greater(0),
            () => x.sqrt(),
            () => real(7),
          ),
        -4,
        [7, 0, 0],
      );
    });

    test('switchCase sends an index out of range to the last branch', () => {
      const f = (x) => switchCase(x.cast('int32'), [() => x.neg(), () => x.square(), () => x.exp()]);
      expectDerivatives(f, 0.5, [-0.5, -1, 0]);
      expectDerivatives(f, 1.5, [2.25, 3, 2]);
      expectDerivatives(f, -3, [Math.exp(-3), Math.exp(-3), Math.exp(-3)]);
    });

    test('a loop gives x^5, to the third derivative', () => {
      expectDerivatives((x) => repeat(5, (y) => y.mul(x), real(1)), 2, [32, 80, 160, 240]);
    });

    test('a loop that never runs passes its state on', () => {
      expectDerivatives((x) => repeat(0, (y) => y.square(), x.mul(x)), 3, [9, 6, 2]);
    });

    test('the data decides how often a loop runs', () => {
      // 1.5 is squared three times before it passes 10.
      const f = (x) =>
        whileLoop(
          (y) => y.less(10),
          (y) => y.square(),
          x,
        );
      expectDerivatives(f, 1.5, [1.5 ** 8, 8 * 1.5 ** 7, 56 * 1.5 ** 6]);
    });

    test('loops nest in loops, and branches in those', () => {
      // The inner loop runs 0, 1, 2 and 3 times, and multiplies by x in its even iterations: x^4 * 2^2.
      const inner = (x) => (y, j) =>
        cond(
          j.mod(2).equal(0),
          () => y.mul(x),
          () => y.mul(2),
        );
      const f = (x) => repeat(4, (y, i) => repeat(i, inner(x), y), real(1));
      expectDerivatives(f, 3, [4 * 81, 16 * 27, 48 * 9]);
    });

    test('a loop nests in a branch', () => {
      const f = (x) =>
        cond(
          x.greater(0),
          () => repeat(3, (y) => y.mul(x), real(1)),
          () => x,
        );
      expectDerivatives(f, 2, [8, 12, 12]);
    });

    test('the state may grow', () => {
      // [x] becomes [x, x², x², x³].
      const f = (x) => repeat(2, (y) => concat([y, y.mul(x)]), x.reshape([1])).sum();
      expectDerivatives(f, 2, [18, 21, 16]);
    });

    test('lists carry gradients in and out of a loop', () => {
      const f = (x) => {
        const rows = list.unstack(real([1, 2, 3]).mul(x));
        const out = repeat(
          3,
          (acc, i) => list.set(acc, i, list.get(rows, i).pow(3)),
          list.reserve(3, { dtype: 'float64', context }),
        );
        return list.stack(out).sum();
      };
      expectDerivatives(f, 2, [36 * 8, 108 * 4, 216 * 2]);
    });

    test('push and pop are differentiable', () => {
      const f = (x) => {
        const pushed = list.push(list.push(list.empty({ dtype: 'float64', context }), x.square()), x.exp());
        const [rest, last] = list.pop(pushed);
        return list.get(rest, 0).mul(3).add(last);
      };
      expectDerivatives(f, 1, [3 + Math.E, 6 + Math.E, 6 + Math.E]);
    });

    test('gathering, scattering, splitting and joining lists are differentiable', () => {
      const element_dtype = 'float64';
      const f = (x) => {
        const [scattered] = rawOp('TensorListScatterV2', [real([[1], [2]]).mul(x), int([2, 0]), int([1]), int(4)]);
        const [gathered] = rawOp('TensorListGather', [scattered, int([0, 0, 1, 2]), int(-1)], { element_dtype });
        const [parts] = rawOp('TensorListSplit', [gathered, int(-1), tensor([3n, 1n], { context })]);
        return rawOp('TensorListConcat', [parts], { element_dtype })[0].square().sum();
      };
      expectDerivatives(f, 3, [9 * 9, 18 * 3, 18]);
    });

    test('a row picked by the loop counter gets its gradient', () => {
      const f = (x) => {
        const rows = real([
          [1, 2],
          [3, 4],
        ]).mul(x);
        return repeat(2, (total, i) => total.add(rows.slice(i).square().sum()), real(0));
      };
      expectDerivatives(f, 2, [120, 120, 60]);
    });

    test('a custom gradient replaces the real one, and has a gradient itself', () => {
      const f = customGradient((x) => {
        const e = x.exp();
        return { value: x.floor(), gradient: (dy) => dy.mul(e) };
      });
      expectDerivatives(f, 1.5, [1, Math.exp(1.5), Math.exp(1.5)]);
      expectDerivatives((x) => repeat(1, (y) => f(y), x), 1.5, [1, Math.exp(1.5)]);
    });
  });

  test.each([
    ['eagerly', (f) => f],
    ['under jit', jit],
  ])('variables in a loop are trained and updated in order, %s', (_, wrap) => {
    using w = variable(real(2));
    using steps = variable(int(0));
    const step = (y) => {
      steps.assignAdd(1);
      return y.mul(w);
    };
    const { value, grads } = variableGrads(wrap(() => repeat(3, step, real(1))));
    expect([value.item(), grads.get(w).item(), steps.item()]).toEqual([8, 12, 3]);
  });

  test('the backward pass sees the random numbers that the forward pass drew', () => {
    const f = jit((x) => repeat(3, (y) => y.mul(randomUniform([], { dtype: 'float64', min: 1, max: 2, context })), x));
    using w = variable(real(5));
    const { value, grads } = variableGrads(() => f(w.read()));
    expectClose(grads.get(w), value.item() / 5, 1e-12);
  });

  test('only the branch taken has its effects', () => {
    using count = variable(int(0));
    const f = jit((flag) =>
      cond(
        flag,
        () => void count.assignAdd(1),
        () => void count.assignAdd(100),
      ),
    );
    for (const flag of [true, true, false]) f(tensor(flag, { context }));
    expect(count.item()).toBe(102);
  });

  test('branches may order their keys differently, and differ in shape', () => {
    const f = jit((flag) =>
      cond(
        flag,
        () => ({ a: real([1]), b: real(2) }),
        () => ({ b: real(4), a: real([3, 3]) }),
      ),
    );
    const { a, b } = f(tensor(false, { context }));
    expect([values(a), b.item()]).toEqual([[3, 3], 4]);
  });

  test('a list never changes, at any length', () => {
    const lists = [list.empty({ dtype: 'int32', context })];
    for (let i = 0; i < 300; i++) lists.push(list.push(lists[i], int(i)));
    const changed = list.set(lists[300], 256, int(-1));
    for (const length of [1, 16, 17, 256, 257, 300])
      expect(values(list.stack(lists[length]))).toEqual([...Array(length).keys()]);
    expect(values(list.stack(changed)).slice(255, 258)).toEqual([255, -1, 257]);
  });

  test('mistakes are named, and leave nothing behind', () => {
    expectNoLeak(() => {
      const flag = tensor(true, { context });
      expect(
        failure(() =>
          cond(
            real(1),
            () => 1,
            () => 2,
          ),
        ).message,
      ).toMatch(/scalar bool tensor, not float64/);
      expect(
        failure(() =>
          jit((c) =>
            cond(
              c,
              () => real(1),
              () => int(1),
            ),
          )(flag),
        ).message,
      ).toMatch(/float64\[\] and int32\[\]/);
      expect(
        failure(() =>
          whileLoop(
            () => flag,
            ([n]) => [n + 1],
            [0],
          ),
        ).message,
      ).toMatch(/differ: 0 and 1/);
      expect(failure(() => list.get(list.reserve(2, { context }), 2)).message).toMatch(
        /index 2 is not in a list of length 2/,
      );
      expect(failure(() => list.get(list.reserve(2, { context }), 1)).message).toMatch(/never set/);
      const pastTheEnd = jit((x) => repeat(5, (total, i) => total.add(x.slice(i)), real(0)));
      expect(failure(() => pastTheEnd(real([1, 2]))).message).toMatch(/StridedSlice: index 2 is not in \[-2, 2\)/);
    });
  });
});

describe('the cost of a loop', () => {
  function measure(length) {
    const counts = { compiled: 0, runs: 0, peakTensors: 0 };
    const context = observedContext({
      onCompile: () => counts.compiled++,
      onRun() {
        counts.runs++;
        counts.peakTensors = Math.max(counts.peakTensors, referenceDevice.memory().tensors - base);
      },
    });
    const base = referenceDevice.memory().tensors;
    const recurrence = (xs) => {
      const rows = list.unstack(xs);
      const step = ([i, h, out]) => {
        const next = h.mul(0.5).add(list.get(rows, i)).tanh();
        return [i.add(1), next, list.push(out, next)];
      };
      const initial = [tensor(0, { dtype: 'int32' }), zeros([4]), list.empty({ shape: [4] })];
      return list.stack(whileLoop(([i]) => i.less(length), step, initial)[2]).sum();
    };
    scope(() => void jit(grad(recurrence))(zeros([length, 4], { context })));
    return counts;
  }

  test('its body and gradient compile once, and work and memory grow linearly', () => {
    const [short, long] = [measure(100), measure(1000)];
    expect(long.compiled).toBe(short.compiled);
    expect(long.runs).toBeLessThanOrEqual(10 * short.runs);
    expect(long.peakTensors).toBeLessThanOrEqual(10 * short.peakTensors);
  });
});
