// Random ops that draw anew each time they run. Each node has its own stream, and hands it to the stateless op.

import type { Attrs, HostTensor, ImmediateExecutionTensorHandle } from '@haft/core';
import { elementCount, encodeNumbers, hostScalar, numbersOf } from '@haft/core/internal';
import {
  attr,
  defineOp,
  FLOATS,
  type Handle,
  type Host,
  type OpDef,
  REALS,
  requireRank,
  shapeFrom,
} from '../define/index.js';
import { buildOps } from '../gradients/op-builder.js';
import { COUNTERS_PER_NUMBER, PHILOX } from './philox.js';
import { multinomialDims } from './random.js';

const seedAttrs = { seed: attr.int(0), seed2: attr.int(0) };

type Seeds = Readonly<Record<keyof typeof seedAttrs, number>>;

interface NodeStream {
  readonly seed: bigint;
  readonly seed2: bigint;
  used: bigint;
}

/** A node's bound attributes are one object for as long as the node lives. */
const streams = new WeakMap<Seeds, NodeStream>();

function startStream({ seed, seed2 }: Seeds): NodeStream {
  const isUnseeded = seed === 0 && seed2 === 0;
  const seeds = isUnseeded ? globalThis.crypto.getRandomValues(new BigInt64Array(2)) : [BigInt(seed), BigInt(seed2)];
  return { seed: seeds[0], seed2: seeds[1], used: 0n };
}

/** The node's stream as it stands, which then moves on by `counters`. */
function reserve(attrs: Seeds, counters: number): NodeStream {
  const stream = streams.get(attrs) ?? startStream(attrs);
  streams.set(attrs, { ...stream, used: stream.used + BigInt(counters) });
  return stream;
}

/** The `key`, `counter` and `alg` inputs. */
function keyedInputs({ seed, seed2, used }: NodeStream): HostTensor[] {
  return [
    encodeNumbers([seed], 'uint64', [1]),
    encodeNumbers([used, seed2], 'uint64', [2]),
    hostScalar(PHILOX, 'int32'),
  ];
}

function delegate(
  host: Host,
  op: string,
  inputs: readonly (Handle | HostTensor)[],
  attrs?: Attrs,
): ImmediateExecutionTensorHandle[] {
  return buildOps(host.context, (g) => {
    const handles = inputs.map((input) => ('data' in input ? g.adopt([host.context.createHandle(input)])[0] : input));
    return g.ops(op, handles, attrs) as ImmediateExecutionTensorHandle[];
  });
}

function countersFor(shape: HostTensor): number {
  return Math.min(elementCount(numbersOf(shape)), Number.MAX_SAFE_INTEGER) * COUNTERS_PER_NUMBER;
}

function floatOp(name: string, stateless: string): OpDef {
  return defineOp(name, {
    inputs: { shape: 'T' },
    outputs: { output: 'dtype' },
    attrs: { ...seedAttrs, dtype: attr.type(FLOATS), T: attr.index() },
    isStateful: true,
    shapes: ({ shape }) => [shapeFrom(shape)],
    *run(host, { shape }, attrs) {
      const stream = keyedInputs(reserve(attrs, countersFor(yield shape)));
      return delegate(host, stateless, [shape, ...stream], { dtype: attrs.dtype });
    },
    gradient: null,
  });
}

export const RandomUniform = floatOp('RandomUniform', 'StatelessRandomUniformV2');
export const RandomStandardNormal = floatOp('RandomStandardNormal', 'StatelessRandomNormalV2');
export const TruncatedNormal = floatOp('TruncatedNormal', 'StatelessTruncatedNormalV2');

export const RandomUniformInt = defineOp('RandomUniformInt', {
  inputs: { shape: 'T', minval: 'Tout', maxval: 'Tout' },
  outputs: { output: 'Tout' },
  attrs: { ...seedAttrs, Tout: attr.index(), T: attr.index() },
  isStateful: true,
  shapes({ shape, minval, maxval }) {
    requireRank(minval, 0);
    requireRank(maxval, 0);
    return [shapeFrom(shape)];
  },
  *run(host, { shape, minval, maxval }, attrs) {
    const stream = keyedInputs(reserve(attrs, countersFor(yield shape)));
    return delegate(host, 'StatelessRandomUniformIntV2', [shape, ...stream, minval, maxval]);
  },
  gradient: null,
});

/** Odd, and without pattern (2^64 over the golden ratio), so that counts from nearby seeds do not meet. */
const SEED_SPACING = 0x9e3779b9_7f4a7c15n;

/** Seeds make it repeatable, though not with TensorFlow's numbers, which depend on its thread count. */
export const Multinomial = defineOp('Multinomial', {
  inputs: { logits: 'T', num_samples: 'int32' },
  outputs: { output: 'output_dtype' },
  attrs: { ...seedAttrs, T: attr.type(REALS), output_dtype: attr.index('int64') },
  isStateful: true,
  shapes: (inputs) => [multinomialDims(inputs)],
  run(host, { logits, num_samples }, attrs) {
    const { seed, seed2, used } = reserve(attrs, 1);
    const seeds = encodeNumbers([seed, seed2 * SEED_SPACING + used], 'int64', [2]);
    return delegate(host, 'StatelessMultinomial', [logits, num_samples, seeds], { output_dtype: attrs.output_dtype });
  },
  gradient: null,
});

export const RandomShuffle = defineOp('RandomShuffle', {
  inputs: { value: 'T' },
  outputs: { output: 'T' },
  attrs: { ...seedAttrs, T: attr.type() },
  isStateful: true,
  shapes: ({ value }) => [value.shape],
  run(host, { value }, attrs) {
    const swaps = elementCount(value.shape) > 1 ? value.shape[0] - 1 : 0;
    return delegate(host, 'StatelessShuffle', [value, ...keyedInputs(reserve(attrs, Math.ceil(swaps / 4)))]);
  },
});
