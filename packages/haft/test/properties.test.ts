// Random op graphs, from fixed seeds. The large sizes are tiled and threaded on the cpu device, which the corpus never is.

import fc from 'fast-check';
import {
  avgPool2d,
  concat,
  conv2d,
  depthwiseConv2d,
  grad,
  jit,
  maxPool2d,
  randomNormal,
  scope,
  sizeOf,
  valueAndGrad,
  where,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { cpu, reference } from './support/contexts.js';

const asImage = (x) => x.reshape([1, sizeOf(x, 0), -1, 4]);
const like = (x, model) => x.reshape([sizeOf(model, 0), sizeOf(model, 1)]);
const filterFrom = (x, shape) =>
  x
    .reshape([-1])
    .slice([0, 4])
    .tile([shape.reduce((a, b) => a * b) / 4])
    .reshape(shape)
    .mul(0.1);

/** Each step maps two matrices of one shape to a third, and keeps its values moderate. */
const SMOOTH = {
  add: (a, b) => a.add(b),
  mul: (a, b) => a.mul(b.tanh()),
  div: (a, b) => a.div(b.square().add(1)),
  pow: (a, b) => a.sigmoid().add(0.5).pow(b.sin()),
  exp: (a) => a.cos().exp(),
  log: (a) => a.square().log1p(),
  rsqrt: (a) => a.square().add(1).rsqrt(),
  erf: (a) => a.erf(),
  softplus: (a) => a.softplus(),
  softmax: (a, b) => a.softmax().mul(b),
  logSoftmax: (a) => a.logSoftmax(0).mul(0.2),
  centreRows: (a, b) => a.sub(b.mean(1, { keepDims: true })),
  scaleColumns: (a, b) => a.mul(b.mean(0).cos()),
  scaleAll: (a, b) => a.mul(b.square().mean().add(1).reciprocal()),
  cumsum: (a) => a.tanh().cumsum(1).mul(0.05),
  matmul: (a, b) =>
    a
      .tanh()
      .matmul(b.tanh().matmul(a.tanh(), { transposeA: true }))
      .mul(1e-3)
      .add(b.slice(0))
      .tanh(),
  transpose: (a, b) => like(a.transpose(), a).add(b),
  reverse: (a, b) => a.slice('::-1, ::-1').sub(b),
  rotate: (a) => concat([a.slice(':, 3:'), a.slice(':, :3')], 1),
  shift: (a) =>
    a
      .pad([
        [1, 0],
        [0, 0],
      ])
      .slice(':-1'),
  gather: (a, b) => a.add(b.gather([0, 0, 1]).sum(0)),
  conv: (a, b) => like(conv2d(asImage(a), filterFrom(b, [3, 3, 4, 4]), { padding: 'same' }), a).tanh(),
  depthwise: (a, b) => like(depthwiseConv2d(asImage(a), filterFrom(b, [3, 2, 4, 1]), { padding: 'same' }), a),
  avgPool: (a) => like(avgPool2d(asImage(a), { size: 3, strides: 1, padding: 'same' }), a),
};

/** Continuous, but with corners, at which rounding may move a whole gradient from one element to another. */
const KINKED = {
  relu: (a, b) => a.add(b.slice(0)).relu(),
  maximum: (a, b) => a.maximum(b.mul(0.5)),
  where: (a) => where(a.greater(0), a, a.mul(0.1)),
  rowMax: (a, b) => a.sub(b.max(1, { keepDims: true })),
  maxPool: (a) => like(maxPool2d(asImage(a), { size: 2, strides: 1, padding: 'same' }), a),
};

const STEPS = { ...SMOOTH, ...KINKED };

function graphs(steps, rows, quarterColumns) {
  return fc.record({
    steps: fc.array(fc.tuple(fc.constantFrom(...Object.keys(steps)), fc.nat(8), fc.nat(8)), {
      minLength: 2,
      maxLength: 7,
    }),
    shape: fc.tuple(
      fc.integer(rows),
      fc.integer(quarterColumns).map((count) => 4 * count),
    ),
    seed: fc.nat(),
  });
}

/** Each step picks its operands among the latest values, so that graphs both chain and fork. */
function functionOf({ steps }) {
  return (inputs) => {
    const made = [...inputs];
    const pick = (back) => made.at(-1 - (back % Math.min(made.length, 3)));
    for (const [name, first, second] of steps) made.push(STEPS[name](pick(first), pick(second)));
    return made.at(-1).add(made.at(-2));
  };
}

function inputsOf({ shape, seed }, dtype, context, stream = 0) {
  return [0, 1].map((index) =>
    randomNormal(shape, { seed: [seed, 2 * stream + index], dtype, context: reference }).to(context),
  );
}

/** Errors are measured against the largest element, since sums cancel. */
function expectSame(actual, expected, tolerance) {
  const [got, wanted] = [actual.dataSync(), expected.dataSync()];
  expect(actual.shape).toEqual(expected.shape);
  let [scale, error] = [1, 0];
  for (let i = 0; i < wanted.length; i++) {
    scale = Math.max(scale, Math.abs(wanted[i]));
    error = Math.max(error, Math.abs(got[i] - wanted[i]));
  }
  expect(error / scale).toBeLessThan(tolerance);
}

const SIZES = [
  { size: 'small', rows: { min: 2, max: 9 }, columns: { min: 1, max: 9 }, runs: 60 },
  { size: 'large', rows: { min: 600, max: 1100 }, columns: { min: 25, max: 45 }, runs: 6 },
];

describe.each(SIZES)('$size graphs', ({ rows, columns, runs }) => {
  const check = (steps, seed, body) =>
    fc.assert(
      fc.property(graphs(steps, rows, columns), (graph) => scope(() => void body(graph))),
      { seed, numRuns: runs, endOnFailure: true },
    );

  function expectAllWaysAgree(graph, f, dtype, tolerance) {
    const expected = f(inputsOf(graph, dtype, reference));
    const signature = [[0, 1].map(() => ({ dtype, shape: [null, null] }))];
    for (const run of [f, jit(f), jit(f, { signature })]) {
      for (const [index, result] of run(inputsOf(graph, dtype, cpu)).entries())
        expectSame(result, expected[index], tolerance);
    }
  }

  test.each([
    ['float32', 2e-5],
    ['float64', 1e-12],
  ])('eager, jit and reference give the same %s values', (dtype, tolerance) => {
    check(STEPS, 1, (graph) => expectAllWaysAgree(graph, (inputs) => [functionOf(graph)(inputs)], dtype, tolerance));
  });

  test('eager, jit and reference give the same float32 gradients', () => {
    check(SMOOTH, 2, (graph) =>
      expectAllWaysAgree(
        graph,
        grad((inputs) => functionOf(graph)(inputs).sin()),
        'float32',
        2e-4,
      ),
    );
  });

  test('eager, jit and reference give the same float64 gradients, across corners too', () => {
    check(STEPS, 3, (graph) =>
      expectAllWaysAgree(
        graph,
        grad((inputs) => functionOf(graph)(inputs).sin()),
        'float64',
        1e-10,
      ),
    );
  });

  test.each([1, 2, 3])('derivatives of order %i match finite differences', (order) => {
    check(SMOOTH, 3 + order, (graph) => {
      const [at, direction] = [0, 1].map((stream) => inputsOf(graph, 'float64', cpu, stream));
      const along = (f) => (inputs) => {
        const [a, b] = valueAndGrad(f)(inputs).grad.map((gradient, index) => gradient.mul(direction[index]).sum());
        return a.add(b);
      };
      let f = (inputs) => functionOf(graph)(inputs).sin().mean();
      for (let taken = 1; taken < order; taken++) f = along(f);
      const step = 1e-6;
      const moved = (distance) => scope(() => f(at.map((x, index) => x.add(direction[index].mul(distance)))));
      expectSame(
        jit(along(f))(at),
        moved(step)
          .sub(moved(-step))
          .div(2 * step),
        1e-6,
      );
    });
  });
});
