import { dropout, grad, jit, ones, random, range, rawOp, setSeed, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('random on $name', ({ context }) => {
  const ints = (numbers) => tensor(numbers, { dtype: 'int32', context });

  test("a seed gives the numbers of TensorFlow's stateless functions", () => {
    expectClose(random.truncatedNormal([3], { seed: 5, context }), [1.158188, 0.1916086, -0.1297789]);
    expect(values(random.categorical(tensor([0, 1, 2], { context }), 8, { seed: 5 }))).toEqual([
      2, 2, 0, 2, 2, 2, 0, 2,
    ]);
  });

  test.each([
    ['uniform', () => random.uniform([20], { context })],
    ['normal', () => random.normal([20], { context })],
    ['truncatedNormal', () => random.truncatedNormal([20], { context })],
    ['categorical', () => random.categorical(ones([2, 50], { context }), 10)],
    ['permutation', () => random.permutation(20, { context })],
    ['dropout', () => dropout(ones([100], { context }), 0.5)],
  ])('%s draws anew in each jitted call, and setSeed repeats the run', (_, draw) => {
    const runs = [draw, jit(draw)].map((f) => {
      setSeed(3);
      return [values(f()), values(f())];
    });
    expect(runs[0][0]).not.toEqual(runs[0][1]);
    expect(runs[1]).toEqual(runs[0]);
  });

  test('shuffles whole rows, of a free length too', () => {
    const signature = [{ dtype: 'float32', shape: [null, 2] }];
    const shuffled = jit((x) => random.shuffle(x, { seed: 1 }), { signature })(
      range(0, 40, { context }).reshape([20, 2]),
    );
    const order = values(random.permutation(20, { seed: 1, context }));
    expect(order.toSorted((a, b) => a - b)).toEqual([...order.keys()]);
    expect(values(shuffled)).toEqual(order.flatMap((row) => [2 * row, 2 * row + 1]));
  });

  test('dropout keeps the mean, and its gradient has the same mask', () => {
    const x = ones([4000], { context });
    const y = dropout(x, 0.75, { seed: 1 });
    expect(new Set(values(y))).toEqual(new Set([0, 4]));
    expectClose(y.mean(), 1, 0.05);
    expect(values(grad((each) => dropout(each, 0.75, { seed: 1 }).sum())(x))).toEqual(values(y));
    const rows = dropout(x.reshape([40, 100]), 0.5, { seed: 1, noiseShape: [40, 1] });
    expect(new Set(values(rows.sum(1)))).toEqual(new Set([0, 200]));
    failure(() => dropout(x, 1));
  });

  // The first two results of each op in TensorFlow, with these seeds.
  const seeds = { seed: 7, seed2: 11 };
  test.each([
    ['RandomUniform', [[3]], [0.02318633, 0.09948754, 0.5691265, 0.7791548, 0.6328439, 0.9757682]],
    ['RandomStandardNormal', [[3]], [1.605604, 2.224954, -0.5360345, -0.5235486, -0.4743289, -0.1627359]],
    ['TruncatedNormal', [[3]], [1.605604, -0.5360345, -0.9164999, -0.5235486, -0.4743289, -0.1627359]],
    ['RandomUniformInt', [[3], 0, 100], [53, 54, 27, 16, 39, 73]],
    ['RandomShuffle', [[0, 1, 2, 3, 4, 5]], [5, 0, 1, 3, 2, 4, 0, 3, 2, 5, 1, 4]],
  ])("each seeded %s node follows TensorFlow's stream", (op, inputs, expected) => {
    const attrs = Number.isInteger(expected[0]) ? seeds : { ...seeds, dtype: 'float32' };
    const draw = () => rawOp(op, inputs.map(ints), attrs)[0];
    const twoNodes = jit(() => [draw(), draw()]);
    const [first, second] = [twoNodes(), twoNodes()];
    for (const node of [0, 1]) expectClose([first[node], second[node]].flatMap(values), expected);
    expectClose([draw(), draw()].flatMap(values), expected);
    expectNoLeak(draw);
  });

  test('Multinomial repeats only with seeds', () => {
    const run = (attrs) => {
      const draw = jit(() => rawOp('Multinomial', [ones([1, 50], { context }), ints(20)], attrs)[0]);
      return [values(draw()), values(draw())];
    };
    const [first, second] = run(seeds);
    expect(first).not.toEqual(second);
    expect(run(seeds)).toEqual([first, second]);
    expect(run({})).not.toEqual(run({}));
  });

  test('StatelessRandomGetAlg names Philox', () => {
    expect(rawOp('StatelessRandomGetAlg', [], {}, { context })[0].item()).toBe(1);
  });
});
