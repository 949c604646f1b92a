// Values are small integers, so every sum is exact in any order.

import { optimize, Slicing, sliceBatch, unrollSlices, withoutPauses } from '@haft/compiler/internal';
import { elementCount } from '@haft/core/internal';
import { describe, expect, test } from 'vitest';
import { build, execute, failureOf, host, listOf } from './support/run.js';

const BATCH = 6;
const CONV = { strides: [1, 1], dilations: [1, 1], padBefore: [1, 1], groups: 1 };
const POOL = { window: [2, 2], strides: [2, 2], padBefore: [0, 0] };

const filled = (shape, dtype = 'float32', modulus = 5) =>
  host(
    Array.from({ length: elementCount(shape) }, (_, i) => ((i * i + 3 * i + (i >> 2)) % modulus) - 1),
    dtype,
    shape,
  );
const slice = (...args) => withoutPauses(sliceBatch(...args));
const unroll = (...args) => withoutPauses(unrollSlices(...args));
const floats = (shape) => ({ dtype: 'float32', shape });
const countOf = ({ nodes }, primitive) => nodes.filter((node) => node.primitive === primitive).length;

/** Two kernels forwards, and two back to the filter. */
function convolutionStep(p, x, filter) {
  const [batch, height, width] = x.shape;
  const y = p.max(p.emit('conv', CONV, [x, filter], floats([batch, height, width, filter.shape[3]])), 0);
  const pooled = p.emit('maxPool', POOL, [y], floats([batch, height / 2, width / 2, filter.shape[3]]));
  const dy = p.emit('maxPoolGrad', POOL, [y, pooled], y);
  return [p.sub(filter, p.emit('convFilterGrad', CONV, [x, dy], filter)), p.sum(dy, [0, 1, 2])];
}

/** The first `examples` inputs hold the batch. `sliced` counts the nodes of a primitive in each slice. */
const CASES = {
  'a convolution and its gradient': {
    inputs: [filled([BATCH, 4, 4, 2]), filled([3, 3, 2, 3])],
    body: convolutionStep,
    sliced: { conv: 1, maxPool: 1, maxPoolGrad: 1, convFilterGrad: 1, reduce: 1 },
  },
  'the other windows': {
    inputs: [filled([BATCH, 4, 4, 3]), filled([3, 3, 2, 3])],
    body(p, dy, filter) {
      const dx = p.emit('convInputGrad', CONV, [dy, filter], floats([BATCH, 4, 4, 2]));
      const mean = p.emit('avgPool', POOL, [dx], floats([BATCH, 2, 2, 2]));
      return p.emit('maxPoolSelect', POOL, [dx, p.emit('avgPoolGrad', POOL, [mean], dx)], mean);
    },
    sliced: { convInputGrad: 1, avgPool: 1, avgPoolGrad: 1, maxPoolSelect: 1 },
  },
  'attention over looked-up tokens': {
    inputs: [filled([BATCH, 3], 'int32'), filled([BATCH, 4])],
    body(p, tokens, table) {
      const heads = p.transpose(p.reshape(p.gather(table, tokens, 0), [BATCH, 3, 2, 2]), [0, 2, 1, 3]);
      const scores = p.matmul(heads, heads, false, true);
      return [p.argReduce('max', scores, 3), p.scan(scores, 2, { combine: 'add', exclusive: true, reverse: false })];
    },
    sliced: { gather: 1, matmul: 1, argReduce: 1, scan: 1 },
  },
  'a dense layer and its gradient': {
    inputs: [filled([BATCH, 5]), filled([5, 4]), filled([4])],
    body(p, x, weights, bias) {
      const y = p.add(p.matmul(x, weights), bias);
      return [p.matmul(x, y, true), p.matmul(y, weights, false, true)];
    },
    sliced: { matmul: 3 },
  },
  'picking, padding and scattering within each example': {
    inputs: [filled([BATCH, 4]), filled([BATCH, 2], 'int32'), filled([3], 'int32')],
    examples: 2,
    body(p, x, own, common) {
      const padded = p.pad(p.gather(x, common, 1), p.scalar(7, 'float32'), [BATCH, 5], [0, 1]);
      return p.scatter('add', padded, own, p.gather(x, own, 1, 1), 1);
    },
    sliced: { gather: 2, pad: 1, scatter: 1 },
  },
  'a statistic of the whole batch': {
    inputs: [filled([BATCH, 5]), filled([5, 5])],
    body(p, x, weights) {
      const y = p.matmul(x, weights);
      return p.mul(p.sub(y, p.sum(y, [0])), p.reduce('max', y, [0]));
    },
    sliced: { matmul: 1 },
  },
  'examples that meet one another': {
    inputs: [filled([BATCH, 5]), filled([5, 5])],
    body(p, x, weights) {
      const y = p.abs(x);
      const shifted = p.pad(p.sliceAxis(y, 0, 1, BATCH - 1), p.scalar(0, 'float32'), y.shape, [0, 0]);
      return [
        p.matmul(y, y, false, true),
        p.add(p.reverse(y, [0]), shifted),
        p.add(p.transpose(y, [1, 0]), 1),
        weights,
      ];
    },
    sliced: { abs: 1 },
  },
};

describe.each([2, 4, BATCH])('in %i slices', (count) => {
  test.each(Object.entries(CASES))('%s gives the same', (_, { inputs, body, examples = 1, sliced }) => {
    const program = optimize(build(inputs, body));
    const slicing = new Slicing(program, program.inputs.slice(0, examples), BATCH);
    const expected = execute(program, inputs).map(listOf);
    for (let length = 0; length <= program.nodes.length; length++) {
      expect(execute(unroll(program, slicing, length, count), inputs).map(listOf)).toEqual(expected);
    }
    const unrolled = unroll(program, slicing, program.nodes.length, count);
    for (const [primitive, each] of Object.entries(sliced)) expect(countOf(unrolled, primitive)).toBe(each * count);
  });
});

test('the first check that fails is reported, with the first example that fails it', () => {
  const inputs = [host([0, 0, 0, 4, 0, 6], 'int64'), host([1], 'int64')];
  const program = build(inputs, (p, x, other) => {
    p.check(p.less(0, x), 'example {}', p.mul(x, 2));
    p.check(p.less(0, other), 'other {}', other);
    return x;
  });
  const unrolled = unroll(program, new Slicing(program, [program.inputs[0]], BATCH), program.nodes.length, 3);
  expect(failureOf(() => execute(unrolled, inputs))).toMatchObject({ message: 'example 8' });
});

describe('the choice', () => {
  const MIB = 2 ** 20;
  const step = (batch, channels = 3) => ({
    ...optimize(build([floats([batch, 32, 32, channels]), floats([3, 3, channels, 64])], convolutionStep)),
    donations: [{ input: 1, output: 0 }],
  });

  test('cuts a step into slices of the size of the cache', () => {
    expect(countOf(slice(step(256), 144 * MIB, 16 * MIB), 'convFilterGrad')).toBe(9);
  });

  test('leaves alone what fits, and examples that are each far too large', () => {
    expect(slice(step(32), 18 * MIB, 16 * MIB)).toBeUndefined();
    expect(slice(step(256), 144 * MIB, MIB / 8)).toBeUndefined();
  });

  test('leaves alone a step whose values all wait for a statistic of the batch', () => {
    const program = build([floats([256, 32, 32, 3]), floats([3, 3, 3, 64])], (p, x, filter) => {
      const y = p.emit('conv', CONV, [x, filter], floats([256, 32, 32, 64]));
      return p.sum(p.abs(p.sub(y, p.sum(y, [0]))), [0]);
    });
    expect(slice(program, 64 * MIB, 16 * MIB)).toBeUndefined();
  });

  test('leaves alone a network whose input would cost more to copy', () => {
    const program = build([floats([2 ** 15, 784]), floats([784, 256])], (p, x, weights) =>
      p.sum(p.matmul(x, weights), [1]),
    );
    expect(slice(program, 32 * MIB, 16 * MIB)).toBeUndefined();
  });

  test('slices a step that is scaled by a sum of something small', () => {
    const program = build([floats([256, 32, 32, 3]), floats([256]), floats([3, 3, 3, 64])], (p, x, weights, filter) =>
      convolutionStep(p, p.div(x, p.sum(p.abs(weights), [0])), filter),
    );
    expect(countOf(slice(program, 144 * MIB, 16 * MIB), 'convFilterGrad')).toBe(9);
  });

  test('stops before weights that outweigh their layer', () => {
    const shapes = [floats([256, 32, 32, 3]), floats([3, 3, 3, 64]), floats([64, 2 ** 20])];
    const program = build(shapes, (p, x, filter, weights) => {
      const y = p.emit('conv', CONV, [x, filter], floats([256, 32, 32, 64]));
      return p.matmul(p.sum(y, [1, 2]), weights);
    });
    const sliced = slice({ ...program, weights: [1, 2] }, 64 * MIB, 16 * MIB);
    expect([countOf(sliced, 'conv'), countOf(sliced, 'matmul')]).toEqual([4, 1]);
  });
});
