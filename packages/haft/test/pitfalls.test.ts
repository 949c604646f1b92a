// Faults that users of other runtimes have met. The expected values are TensorFlow 2.19's.

import { Adam, concat, conv2d, grad, jit, memory, tensor, variable, vjp, zeros } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { runScript } from './support/script.js';
import { expectClose, failure, values } from './support/values.js';

const ways = contextsUnderTest.flatMap((each) => [
  { ...each, way: 'eagerly', wrap: (f) => f },
  { ...each, way: 'under jit', wrap: jit },
]);

describe.each(ways)('on $name, $way', ({ context, wrap }) => {
  const make = (data, dtype?) => tensor(data, { context, dtype });
  const withGradients = (f) =>
    wrap((...inputs) => {
      const { outputs, pullback } = vjp(f, inputs);
      return [outputs[0], ...pullback([outputs[0].mul(0).add(1)])];
    });

  test('a gradient is summed over a broadcast', async () => {
    const [y, , byB] = withGradients((a, b) => a.matmul(b))(
      make([[[1, 2]], [[3, 4]], [[5, 6]]]),
      make([
        [1, -1],
        [2, 3],
      ]),
    );
    expect(await y.toArray()).toEqual([[[5, 5]], [[11, 9]], [[17, 13]]]);
    expect(await byB.toArray()).toEqual([
      [9, 9],
      [12, 12],
    ]);
  });

  test.each([
    ['tanh', -0.72686195],
    ['sigmoid', -0.0575568],
    ['exp', 1.6487212],
  ])('%s has a second derivative', (name, expected) => {
    expectClose(wrap(grad(grad((x) => x[name]())))(make(0.5)), expected, 1e-6);
  });

  test('a dilation works backwards too', () => {
    const [x, w] = [make([1, 2, 3, 4, 5]).reshape([1, 1, 5, 1]), make([10, 1]).reshape([1, 2, 1, 1])];
    const results = withGradients((image, filter) => conv2d(image, filter, { dilations: [1, 2] }))(x, w);
    expect(results.map(values)).toEqual([
      [13, 24, 35],
      [10, 10, 11, 1, 1],
      [6, 12],
    ]);
  });

  test('pow has a gradient at zero and at a negative base', () => {
    const results = withGradients((base, exponent) => base.pow(exponent))(make([0, -3, 2]), make([2, 2, 3]));
    expectClose(
      results.flatMap(values),
      [
        [0, 9, 8],
        [0, -6, 12],
        [0, 0, 5.5451775],
      ],
      1e-6,
    );
  });

  test.each([[[NaN, 1, 3]], [[1, NaN, 3]], [[1, 3, NaN]]])('a reduction keeps the NaN in %j', (data) => {
    expect(wrap((x) => [x.max(), x.min()])(make(data)).map((x) => x.item())).toEqual([NaN, NaN]);
  });

  test('an empty tensor is validated like any other', async () => {
    const join = wrap((a, b) => concat([a, b]));
    expect(await join(make([[7, 8]]), zeros([0, 2], { context })).toArray()).toEqual([[7, 8]]);
    failure(() => join(make([[7, 8]]), zeros([0, 3], { context })));
  });

  test('integers never pass through floats', () => {
    expect(wrap((x) => x.sum())(make([16777216, 1, 1, 1], 'int32')).item()).toBe(16777219);
  });

  test('integer division does not trap', () => {
    const mod = wrap((a, b) => a.mod(b));
    expect(mod(make(-(2n ** 63n)), make(-1n)).item()).toBe(0n);
    expect(values(mod(make([7n, -7n]), make([-2n, 2n])))).toEqual([-1n, 1n]);
    failure(() => mod(make(1n), make(0n)));
  });

  test("reading an optimizer's state does not leak", () => {
    const [w, adam] = [variable(make([1, 2])), new Adam()];
    wrap(() => adam.minimize(() => w.square().sum()))();
    const before = memory();
    for (let i = 0; i < 5; i++) expect(adam.variables.map((each) => each.dataSync().length)).toEqual([1, 1, 2, 2]);
    expect(memory().tensors).toBeLessThanOrEqual(before.tensors);
  });
});

test('three workers in turn and two at once each get their answer, and the process exits cleanly', async () => {
  const { stdout, stderr } = await runScript(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const source = \`
      import { parentPort } from 'node:worker_threads';
      import { tensor } from '\${import.meta.resolve('haft')}';
      const product = tensor([[1, 2], [3, 4]]).matmul([[1], [1]]);
      parentPort.postMessage([await product.toArray(), product.device.includes('CPU')]);\`;
    async function work() {
      const worker = new Worker(new URL('data:text/javascript,' + encodeURIComponent(source)), { execArgv: [] });
      const [[answer]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
      return answer;
    }
    console.log(JSON.stringify([await work(), await work(), await work(), ...(await Promise.all([work(), work()]))]));
  `);
  expect([JSON.parse(stdout), stderr]).toEqual([new Array(5).fill([[[3], [7]], true]), '']);
});
