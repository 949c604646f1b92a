// Random numbers from Philox, with the same bits as TensorFlow's for the same key and counter.

import type { DType, PartialShape, Shape } from '@haft/core';
import { dtypeSize, elementCount, unimplemented } from '@haft/core/internal';
import {
  attr,
  defineOp,
  FLOATS,
  type Lowering,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  requireRank,
  shapeFrom,
  singleInt,
} from '../define/index.js';

const PHILOX = 1;
const AUTO_SELECT = 3;
/** The fixed key under which seeds are mixed. */
const SEED_MIXING_KEY = 0x02461e29_3ec8f720n;
/** How far a generator's counter moves for each number drawn, which is more than any distribution uses. */
const COUNTERS_PER_NUMBER = 256;

const streamInputs = { shape: 'Tshape', key: 'uint64', counter: 'uint64', alg: 'int32' } as const;

interface Stream<T> {
  readonly key: T;
  readonly counter: T;
}

function requirePhilox(alg: Operand): void {
  const id = singleInt(alg) ?? PHILOX;
  if (id !== PHILOX && id !== AUTO_SELECT)
    throw unimplemented(`alg is ${id}, but only Philox (${PHILOX}) is supported.`);
}

function streamShape({ shape, key, counter, alg }: Record<keyof typeof streamInputs, Operand>): PartialShape {
  mergeDims(key.shape, [1], 'the shape of key and the one required');
  mergeDims(counter.shape, [2], 'the shape of counter and the one required');
  requirePhilox(alg);
  return shapeFrom(shape);
}

/** The first `count` 32-bit words of the stream. */
function words(p: Lowering, { key, counter }: Stream<Node>, count: number): Node {
  const rows = Math.ceil(count / 4);
  const bits = p.emit('philox', {}, [key, counter], { dtype: 'uint32', shape: [rows, 4] });
  return p.sliceAxis(p.reshape(bits, [4 * rows]), 0, 0, count);
}

function evenAndOdd(p: Lowering, values: Node): Node[] {
  return [0, 1].map((start) => p.slice(values, [start], [values.shape[0] / 2], [2]));
}

/** Numbers in [0, 1), whose fraction bits are the low bits of the stream's words. */
function uniform(p: Lowering, stream: Stream<Node>, count: number, dtype: DType): Node {
  if (dtype === 'float64') {
    const [high, low] = evenAndOdd(p, words(p, stream, 2 * count));
    const fraction = p.add(p.mul(p.cast(p.and(high, 2 ** 20 - 1), dtype), 2 ** 32), p.cast(low, dtype));
    return p.mul(fraction, 2 ** -52);
  }
  const steps = 2 ** (dtype === 'float32' ? 23 : dtype === 'float16' ? 10 : 7);
  const fraction = p.and(p.bitcast(words(p, stream, count), 'int32'), steps - 1);
  return p.mul(p.cast(fraction, 'float32'), 1 / steps);
}

/** Box and Muller's transform, which turns each pair of uniform numbers into a pair of normal ones. */
function normal(p: Lowering, stream: Stream<Node>, count: number, dtype: DType): Node {
  const even = count + (count % 2);
  const [first, second] = evenAndOdd(p, uniform(p, stream, even, dtype === 'float64' ? dtype : 'float32'));
  const radius = p.sqrt(p.mul(p.log(p.max(first, 1e-7)), -2));
  const angle = p.mul(second, 2 * Math.PI);
  const pairs = p.stack([p.mul(p.unary('sin', angle), radius), p.mul(p.unary('cos', angle), radius)], 1);
  return p.sliceAxis(p.reshape(pairs, [even]), 0, 0, count);
}

function floatDistribution(name: string, draw: typeof uniform): OpDef {
  return defineOp(name, {
    inputs: streamInputs,
    outputs: { output: 'dtype' },
    attrs: { dtype: attr.type(FLOATS, 'float32'), Tshape: attr.index('int32') },
    shapes: (inputs) => [streamShape(inputs)],
    lower: (p, stream, { dtype }, [shape]) => [p.reshape(draw(p, stream, elementCount(shape), dtype), shape)],
    gradient: null,
  });
}

export const StatelessRandomUniformV2 = floatDistribution('StatelessRandomUniformV2', uniform);
export const StatelessRandomNormalV2 = floatDistribution('StatelessRandomNormalV2', normal);

function unsignedBits(p: Lowering, stream: Stream<Node>, shape: Shape, dtype: DType): Node {
  const wordsEach = dtypeSize(dtype) / 4;
  return p.bitcast(words(p, stream, elementCount(shape) * wordsEach), wordsEach === 1 ? 'uint32' : 'uint64', shape);
}

export const StatelessRandomUniformIntV2 = defineOp('StatelessRandomUniformIntV2', {
  inputs: { ...streamInputs, minval: 'dtype', maxval: 'dtype' },
  outputs: { output: 'dtype' },
  attrs: { dtype: attr.type(['int32', 'int64', 'uint32', 'uint64']), Tshape: attr.index('int32') },
  shapes(inputs) {
    requireRank(inputs.minval, 0);
    requireRank(inputs.maxval, 0);
    return [streamShape(inputs)];
  },
  lower(p, inputs, { dtype }, [shape]) {
    const { minval, maxval } = inputs;
    if (!shape.includes(0)) p.check(p.greaterEqual(minval, maxval), 'minval {} is not below maxval.', minval);
    const bits = unsignedBits(p, inputs, shape, dtype);
    const width = p.cast(p.sub(maxval, minval), bits.dtype);
    return [p.add(minval, p.cast(p.binary('rem', bits, width), dtype))];
  },
  gradient: null,
});

/** Mixes a pair of seeds, so that similar seeds give unrelated streams. */
export const StatelessRandomGetKeyCounter = defineOp('StatelessRandomGetKeyCounter', {
  inputs: { seed: 'Tseed' },
  outputs: { key: 'uint64', counter: 'uint64' },
  attrs: { Tseed: attr.index('int64') },
  shapes({ seed }) {
    mergeDims(seed.shape, [2], 'the shape of seed and the one required');
    return [[1], [2]];
  },
  lower(p, { seed }) {
    const stream = { key: p.vector([SEED_MIXING_KEY], 'uint64'), counter: p.cast(seed, 'uint64') };
    const mixed = unsignedBits(p, stream, [2], 'uint64');
    return [p.sliceAxis(mixed, 0, 0, 1), p.concat([p.zeros([1], 'uint64'), p.sliceAxis(mixed, 0, 1, 1)], 0)];
  },
  gradient: null,
});

/** Returns a generator's state (a counter of two words, then a key), and moves it past `delta` numbers. */
export const RngReadAndSkip = defineOp('RngReadAndSkip', {
  inputs: { resource: 'resource', alg: 'int32', delta: 'uint64' },
  outputs: { value: 'int64' },
  attrs: {},
  isStateful: true,
  shapes({ alg, delta }) {
    requirePhilox(alg);
    requireRank(delta, 0);
    return [[3]];
  },
  lower(p, { resource, delta }) {
    const state = p.read(resource, 'int64');
    mergeDims(state.shape, [3], "the shape of the generator's state and the one required");
    const [low, high, key] = [0, 1, 2].map((index) => p.sliceAxis(p.bitcast(state, 'uint64'), 0, index, 1));
    const moved = p.add(low, p.mul(delta, COUNTERS_PER_NUMBER));
    const carried = p.add(high, p.cast(p.less(moved, low), 'uint64'));
    p.write(resource, p.bitcast(p.concat([moved, carried, key], 0), 'int64'));
    return [state];
  },
  gradient: null,
});
