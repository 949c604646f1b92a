// Random numbers from Philox, with the same bits as TensorFlow's for the same key and counter, or the same seed.

import type { Dims, DType, ImmediateExecutionTensorHandle, PartialShape } from '@haft/core';
import { elementCount, unimplemented } from '@haft/core/internal';
import {
  type AttrSpec,
  type AttrSpecs,
  attr,
  defineOp,
  FLOATS,
  invalidArgument,
  type Lowering,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  REALS,
  range,
  requireRank,
  shapeFrom,
  singleInt,
} from '../define/index.js';
import { OpBuilder } from '../gradients/op-builder.js';
import { categorical, type Distribution, normal, truncatedNormal, uniform, uniformIntegers } from './distributions.js';
import {
  AUTO_SELECT,
  advanced,
  COUNTERS_PER_NUMBER,
  PHILOX,
  type Stream,
  streamFromSeed,
  unsignedBits,
} from './philox.js';

type ByName<T> = Readonly<Record<string, T>>;

const WORD_INTEGERS: readonly DType[] = ['int32', 'int64', 'uint32', 'uint64'];

function requirePhilox(alg: Operand): void {
  const id = singleInt(alg) ?? PHILOX;
  if (id !== PHILOX && id !== AUTO_SELECT)
    throw unimplemented(`alg is ${id}, but only Philox (${PHILOX}) is supported.`);
}

/** How a generation of ops is told its shape and its stream. */
interface Source {
  readonly inputs: ByName<string>;
  readonly attrs: AttrSpecs;
  check(inputs: ByName<Operand>): void;
  stream(p: Lowering, inputs: ByName<Node>): Stream;
}

const keyed: Source = {
  inputs: { shape: 'Tshape', key: 'uint64', counter: 'uint64', alg: 'int32' },
  attrs: { Tshape: attr.index('int32') },
  check({ key, counter, alg }) {
    mergeDims(key.shape, [1], 'the shape of key and the one required');
    mergeDims(counter.shape, [2], 'the shape of counter and the one required');
    requirePhilox(alg);
  },
  stream: (_, { key, counter }) => ({ key, counter }),
};

const seeded: Source = {
  inputs: { shape: 'T', seed: 'Tseed' },
  attrs: { T: attr.index('int32'), Tseed: attr.type(WORD_INTEGERS, 'int64') },
  check: ({ seed }) => mergeDims(seed.shape, [2], 'the shape of seed and the one required'),
  stream: (p, { seed }) => streamFromSeed(p, seed),
};

interface Sampler {
  readonly dtype: AttrSpec<DType>;
  /** Scalar inputs that follow those of the source. */
  readonly bounds?: ByName<string>;
  draw(p: Lowering, stream: Stream, shape: readonly number[], dtype: DType, inputs: ByName<Node>): Node;
}

function samplingOp(name: string, source: Source, { dtype, bounds = {}, draw }: Sampler): OpDef {
  return defineOp(name, {
    inputs: { ...source.inputs, ...bounds },
    outputs: { output: 'dtype' },
    attrs: { dtype, ...source.attrs },
    shapes(inputs): PartialShape[] {
      source.check(inputs);
      for (const bound of Object.keys(bounds)) requireRank(inputs[bound], 0);
      return [shapeFrom(inputs.shape)];
    },
    lower: (p, inputs, attrs, [shape]) => [draw(p, source.stream(p, inputs), shape, attrs.dtype, inputs)],
    gradient: null,
  });
}

function floats(distribution: Distribution): Sampler {
  return {
    dtype: attr.type(FLOATS, 'float32'),
    draw: (p, stream, shape, dtype) => p.reshape(distribution(p, stream, elementCount(shape), dtype), shape),
  };
}

const boundedIntegers: Sampler = {
  dtype: attr.type(WORD_INTEGERS),
  bounds: { minval: 'dtype', maxval: 'dtype' },
  draw: (p, stream, shape, _, { minval, maxval }) => uniformIntegers(p, stream, shape, minval, maxval),
};

const anyIntegers: Sampler = {
  dtype: attr.type(WORD_INTEGERS, 'uint64'),
  draw: (p, stream, shape, dtype) => p.bitcast(unsignedBits(p, stream, shape, dtype), dtype),
};

export const StatelessRandomUniformV2 = samplingOp('StatelessRandomUniformV2', keyed, floats(uniform));
export const StatelessRandomNormalV2 = samplingOp('StatelessRandomNormalV2', keyed, floats(normal));
export const StatelessTruncatedNormalV2 = samplingOp('StatelessTruncatedNormalV2', keyed, floats(truncatedNormal));
export const StatelessRandomUniformIntV2 = samplingOp('StatelessRandomUniformIntV2', keyed, boundedIntegers);
export const StatelessRandomUniformFullIntV2 = samplingOp('StatelessRandomUniformFullIntV2', keyed, anyIntegers);

export const StatelessRandomUniform = samplingOp('StatelessRandomUniform', seeded, floats(uniform));
export const StatelessRandomNormal = samplingOp('StatelessRandomNormal', seeded, floats(normal));
export const StatelessTruncatedNormal = samplingOp('StatelessTruncatedNormal', seeded, floats(truncatedNormal));
export const StatelessRandomUniformInt = samplingOp(
  'StatelessRandomUniformInt',
  { ...seeded, attrs: { ...seeded.attrs, T: attr.index() } },
  boundedIntegers,
);
export const StatelessRandomUniformFullInt = samplingOp('StatelessRandomUniformFullInt', seeded, anyIntegers);

/** The shape of `num_samples` draws for each row of `logits`. */
export function multinomialDims({ logits, num_samples }: Record<'logits' | 'num_samples', Operand>): Dims {
  requireRank(logits, 2);
  requireRank(num_samples, 0);
  if (logits.shape[1] === 0) throw invalidArgument('logits must have at least one class.');
  const samples = singleInt(num_samples);
  if (samples !== null && samples < 0) throw invalidArgument(`num_samples must not be negative, but is ${samples}.`);
  return [logits.shape[0], samples];
}

export const StatelessMultinomial = defineOp('StatelessMultinomial', {
  inputs: { logits: 'T', num_samples: 'int32', seed: 'Tseed' },
  outputs: { output: 'output_dtype' },
  attrs: { T: attr.type(REALS), Tseed: attr.index('int64'), output_dtype: attr.index('int64') },
  shapes(inputs) {
    seeded.check(inputs);
    return [multinomialDims(inputs)];
  },
  lower: (p, { logits, seed }, { output_dtype }, [[, samples]]) => [
    p.cast(categorical(p, streamFromSeed(p, seed), logits, samples), output_dtype),
  ],
  gradient: null,
});

/** Shuffles the first axis. Each of Fisher and Yates's swaps depends on the last, so the host makes the order. */
export const StatelessShuffle = defineOp('StatelessShuffle', {
  inputs: { value: 'T', key: 'uint64', counter: 'uint64', alg: 'int32' },
  outputs: { output: 'T' },
  attrs: { T: attr.type() },
  shapes(inputs) {
    keyed.check(inputs);
    return [inputs.value.shape];
  },
  *run(host, { value, key, counter, alg }) {
    if (elementCount(value.shape) <= 1) return [value.ref()];
    const g = new OpBuilder(host.context);
    try {
      const order = range(value.shape[0]);
      const bits = g.op('StatelessRandomUniformFullIntV2', [g.ints([order.length]), key, counter, alg], {
        dtype: 'uint32',
      });
      const picks = (yield bits as ImmediateExecutionTensorHandle).data as Uint32Array;
      for (const [next, pick] of picks.entries()) {
        const other = next + (pick % (order.length - next));
        [order[next], order[other]] = [order[other], order[next]];
      }
      return [g.op('GatherV2', [value, g.ints(order), g.size(0)]).ref() as ImmediateExecutionTensorHandle];
    } finally {
      g.release();
    }
  },
});

function keyCounterOp(name: string, extraOutputs: ByName<string>): OpDef {
  return defineOp(name, {
    inputs: { seed: 'Tseed' },
    outputs: { key: 'uint64', counter: 'uint64', ...extraOutputs },
    attrs: { Tseed: attr.index('int64') },
    shapes(inputs) {
      seeded.check(inputs);
      return [[1], [2], []];
    },
    lower(p, { seed }) {
      const { key, counter } = streamFromSeed(p, seed);
      return [key, counter, p.scalar(PHILOX, 'int32')];
    },
    gradient: null,
  });
}

export const StatelessRandomGetKeyCounter = keyCounterOp('StatelessRandomGetKeyCounter', {});
export const StatelessRandomGetKeyCounterAlg = keyCounterOp('StatelessRandomGetKeyCounterAlg', { alg: 'int32' });

export const StatelessRandomGetAlg = defineOp('StatelessRandomGetAlg', {
  inputs: {},
  outputs: { alg: 'int32' },
  attrs: {},
  shapes: () => [[]],
  integers: () => [PHILOX],
  lower: (p) => [p.scalar(PHILOX, 'int32')],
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
    const unsigned = p.bitcast(state, 'uint64');
    const counter = advanced(p, unsigned, p.mul(delta, COUNTERS_PER_NUMBER));
    p.write(resource, p.bitcast(p.concat([...counter, p.sliceAxis(unsigned, 0, 2, 1)], 0), 'int64'));
    return [state];
  },
  gradient: null,
});
