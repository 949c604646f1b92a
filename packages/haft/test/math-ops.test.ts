// What the corpus cannot hold: ops that TensorFlow has no CPU kernel for, and identities of arithmetic.

import { grad, jit, rawOp, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';

describe.each(contextsUnderTest)('on $name', ({ context }) => {
  const make = (values, dtype = 'float32') => tensor(values, { dtype, context });
  const ints = (values) => make(values, 'int32');
  const op = (name, inputs, attrs?) => rawOp(name, inputs, attrs)[0];
  const close = (values, digits = 12) => values.map((value) => expect.closeTo(value, digits));

  test.each([
    ['SegmentSumV2', [5, 0, 4, 0]],
    ['SegmentProdV2', [6, 1, 4, 1]],
    ['SegmentMaxV2', [3, -(2 ** 31), 4, -(2 ** 31)]],
    ['SegmentMinV2', [2, 2 ** 31 - 1, 4, 2 ** 31 - 1]],
  ])('%s fills the segments that have no slices', async (name, expected) => {
    expect(await op(name, [ints([2, 3, 4]), ints([0, 0, 2]), ints(4)]).toArray()).toEqual(expected);
    expect(() => op(name, [ints([2, 3]), ints([1, 0]), ints(4)])).toThrow(/must ascend/);
  });

  test('TopK and AccumulateNV2 do as their newer spellings', async () => {
    const x = make([1, 9, 4]);
    const found = rawOp('TopK', [x], { k: 2 });
    expect(await Promise.all(found.map((each) => each.toArray()))).toEqual([
      [9, 4],
      [1, 2],
    ]);
    expect(await grad((y) => op('TopK', [y], { k: 2 }).sum())(x).toArray()).toEqual([0, 1, 1]);
    expect(await op('AccumulateNV2', [x, x], { shape: [3] }).toArray()).toEqual([2, 18, 8]);
  });

  test('one traced SegmentSum follows its ids, whether or not the last one changes', async () => {
    using summed = jit((data, ids) => op('SegmentSum', [data, ids.add(1)]).mul(2));
    const data = make(new Array(12).fill(1));
    const sumsWith = (split, last) => summed(data, ints(Array.from({ length: 12 }, (_, i) => (i < split ? 0 : last))));
    expect(await sumsWith(3, 1).toArray()).toEqual([0, 6, 18]);
    expect(await sumsWith(5, 1).toArray()).toEqual([0, 10, 14]);
    expect(await sumsWith(5, 2).toArray()).toEqual([0, 10, 0, 14]);
    expect(await sumsWith(1, 1).toArray()).toEqual([0, 2, 22]);
  });

  test('Add broadcasts strings', async () => {
    const joined = op('Add', [make([['a'], ['b']], 'string'), make(['x', ''], 'string')]);
    expect(await joined.toArray()).toEqual([
      ['ax', 'a'],
      ['bx', 'b'],
    ]);
  });

  test('PreventGradient gives its message', () => {
    const blocked = grad((x) => op('PreventGradient', [x], { message: 'No second derivative.' }));
    expect(() => blocked(make(1))).toThrow(/No second derivative/);
  });

  test.each([
    ['Sin', 'Asin', [0.4, -0.7, -1.1, 0.3]],
    ['Cos', 'Acos', [0.4, -0.7, 2.5, 0.3]],
    ['Tan', 'Atan', [0.4, -0.7, -1.1, 0.3]],
    ['Sinh', 'Asinh', [0.4, -0.7, -1.1, 0.3]],
    ['Cosh', 'Acosh', [0.4, -0.7, 1.1, 2.5]],
    ['Tanh', 'Atanh', [0.4, -0.7, -1.1, 0.3]],
  ])('complex %s is undone by the principal value of %s', async (forward, inverse, parts) => {
    const z = make(
      [0, 2].map((at) => ({ re: parts[at], im: parts[at + 1] })),
      'complex128',
    );
    expect([...(await op(inverse, [op(forward, [z])]).data())]).toEqual(close(parts));
  });

  test('complex segments multiply', async () => {
    const z = make(
      [
        { re: 1, im: 2 },
        { re: 3, im: -1 },
      ],
      'complex128',
    );
    expect([...(await op('SegmentProd', [z, ints([1, 1])]).data())]).toEqual(close([1, 0, 5, 5]));
  });

  // For a whole a, Q(a, x) is the chance of fewer than a events in a Poisson process of mean x.
  test.each([
    [1, 1e-3],
    [3, 3.9],
    [3, 4.1],
    [5, 200],
    [400, 380],
    [400, 430],
  ])('Igammac(%d, %d) is a Poisson sum', (a, x) => {
    let [term, expected] = [Math.exp(-x), 0];
    for (let events = 1; events <= a; events++) {
      expected += term;
      term *= x / events;
    }
    expect(op('Igammac', [make(a, 'float64'), make(x, 'float64')]).item() / expected).toBeCloseTo(1, 11);
  });

  test('coordinates out of range are skipped where the policy says so', async () => {
    const [x, indices, attrs] = [
      make([
        [1, 2],
        [3, 4],
      ]),
      ints([
        [0, 2],
        [1, 1],
      ]),
      { bad_indices_policy: 'IGNORE' },
    ];
    expect(await op('GatherNd', [x, indices], attrs).toArray()).toEqual([0, 4]);
    expect(await op('TensorScatterAdd', [x, indices, make([5, 5])], attrs).toArray()).toEqual([
      [1, 2],
      [3, 9],
    ]);
  });
});
