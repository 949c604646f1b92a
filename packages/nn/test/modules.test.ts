import {
  Adam,
  AvgPool2D,
  Conv2D,
  crossEntropy,
  Dense,
  Flatten,
  jit,
  MaxPool2D,
  Module,
  ones,
  randomNormal,
  relu,
  Sequential,
  setSeed,
  tensor,
  variable,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from '../../haft/test/support/contexts.js';
import { expectClose, expectNoLeak, failure, values } from '../../haft/test/support/values.js';

describe.each(contextsUnderTest)('on $name', ({ context }) => {
  const make = (data, dtype?) => tensor(data, { context, dtype });

  test('Dense multiplies, adds its bias and activates, over any batch shape', async () => {
    const layer = new Dense(2, 2, { activation: relu, context });
    layer.kernel.assign([
      [1, -1],
      [2, -2],
    ]);
    layer.bias.assign([10, 4]);
    expect(
      await layer
        .forward(
          make([
            [
              [1, 1],
              [1, 2],
            ],
          ]),
        )
        .toArray(),
    ).toEqual([
      [
        [13, 1],
        [15, 0],
      ],
    ]);
  });

  test('image layers give the sums and extremes of their windows', () => {
    const conv = new Conv2D(1, 1, { kernelSize: 3, padding: 'same', useBias: false, context });
    conv.kernel.assign(ones([3, 3, 1, 1], { context }));
    const image = conv.forward(ones([1, 3, 3, 1], { context }));
    expect(values(image)).toEqual([4, 6, 4, 6, 9, 6, 4, 6, 4]);
    expect([new MaxPool2D(), new AvgPool2D()].map((layer) => layer.forward(image).item())).toEqual([9, 6.25]);
  });

  test('Flatten takes an empty batch, and free sizes', () => {
    const signature = [{ dtype: 'float32', shape: [null, null, 3] }];
    const flatten = jit((x) => new Flatten().forward(x), { signature });
    expect([0, 5].map((batch) => flatten(ones([batch, 2, 3], { context })).shape)).toEqual([
      [0, 6],
      [5, 6],
    ]);
  });

  test("a kernel starts within Glorot's limit", () => {
    const largest = new Dense(200, 400, { context }).kernel.abs().max().item();
    expect(largest).toBeLessThanOrEqual(0.1 + 1e-7);
    expect(largest).toBeGreaterThan(0.099);
  });

  test('a module finds and names its variables, each once', () => {
    class Model extends Module {
      body = new Sequential([new Dense(1, 1, { context }), new Flatten()]);
      tied = this.body;
      extra = { count: variable(make(0), { trainable: false }) };
    }
    const model = new Model();
    expect([...model.namedVariables().keys()]).toEqual(['body.layers.0.kernel', 'body.layers.0.bias', 'extra.count']);
    expect(model.parameters()).toHaveLength(2);
  });

  test('crossEntropy takes classes or probabilities', () => {
    const logits = make([
      [0, Math.log(3)],
      [0, 0],
    ]);
    const expected = [-Math.log(0.75), Math.log(2)];
    expectClose(crossEntropy(logits, make([1, 0], 'uint8'), { reduction: 'none' }), expected);
    expectClose(
      crossEntropy(
        logits,
        make([
          [0, 1],
          [0.5, 0.5],
        ]),
      ),
      (expected[0] + expected[1]) / 2,
    );
    expect(failure(() => crossEntropy(logits, make([1, 0]))).message).toMatch(/labels float32\[2\] do not fit/);
    expect(failure(() => crossEntropy(logits, make([1, 2], 'int32'))).message).toMatch(/label 2 is not in \[0, 2\)/);
  });

  test.each([
    ['eagerly', (f) => f],
    ['under jit', jit],
  ])('Adam follows its formula and a changing rate, %s', (_, wrap) => {
    const [w, adam] = [variable(make(1.5, 'float64')), new Adam({ learningRate: 0.1 })];
    const step = wrap(() => adam.minimize(() => w.square()));
    let [x, m, v] = [1.5, 0, 0];
    for (let t = 1; t <= 10; t++) {
      expectClose(step(), x * x, 1e-12);
      m = 0.9 * m + 0.1 * 2 * x;
      v = 0.999 * v + 0.001 * 4 * x * x;
      x -= (((adam.learningRate * Math.sqrt(1 - 0.999 ** t)) / (1 - 0.9 ** t)) * m) / (Math.sqrt(v) + 1e-7);
      adam.learningRate *= 0.9;
    }
    expectNoLeak(step);
  });

  test('a model learns, and frees all that it holds', () => {
    expectNoLeak(() => {
      setSeed(1);
      using model = new Sequential([new Dense(2, 16, { activation: relu, context }), new Dense(16, 2, { context })]);
      using adam = new Adam({ learningRate: 0.05 });
      const points = randomNormal([200, 2], { context });
      const labels = points.prod(1).greater(0).cast('int32');
      const step = jit((x, y) => adam.minimize(() => crossEntropy(model.forward(x), y)));
      for (let i = 0; i < 150; i++) step(points, labels);
      expect(model.forward(points).argMax().equal(labels).cast('float32').mean().item()).toBeGreaterThan(0.95);
    });
  });

  test('mistakes are named', () => {
    expect(failure(() => new Dense(0, 1)).message).toMatch(/inputSize/);
    expect(failure(() => new Dense(1, 1, { activation: 'relu' })).message).toMatch(/must be a function/);
    expect(failure(() => new Adam({ beta1: 1 })).message).toMatch(/beta1/);
    expect(failure(() => new Adam().minimize(() => make(1))).message).toMatch(/no trainable variable/);
  });
});
