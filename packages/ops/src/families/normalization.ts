// Batch normalisation and local response normalisation.

import type { Attrs } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import {
  type AttrSpecs,
  type AttrValues,
  attr,
  type Dim,
  defineOp,
  FLOATS,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type OpBuilder,
  type OpDef,
  type Operand,
  range,
  requireRank,
} from '../define/index.js';
import { channelAxis, channelSums, perChannel } from './nn.js';

type ByName<T> = Readonly<Record<string, T>>;

interface BatchNormAttrs {
  readonly epsilon: number;
  readonly data_format: string;
  readonly is_training: boolean;
}

/** One of the three generations of the fused op, and of its gradient. */
interface Version {
  readonly suffix: '' | 'V2' | 'V3';
  /** The attribute that holds the dtype of the per-channel tensors. */
  readonly statistics: 'T' | 'U';
}

const batchNormAttrs = {
  epsilon: attr.float(0.0001),
  data_format: attr.oneOf(['NHWC', 'NCHW', 'NDHWC', 'NCDHW'], 'NHWC'),
  is_training: attr.bool(true),
};

function typeAttrs({ statistics }: Version): AttrSpecs {
  return { T: attr.type(FLOATS), [statistics]: attr.type(FLOATS) };
}

/** The number of channels in `x`, each of which has an element in each of `vectors`. */
function channelCount(x: Operand, vectors: readonly Operand[], format: string): Dim {
  const rank = x.shape.length;
  if (rank !== 4 && rank !== 5) throw invalidArgument(`${x.name} must be of rank 4 or 5, not of rank ${rank}.`);
  return vectors.reduce((channels, vector) => {
    requireRank(vector, 1);
    return mergeDim(channels, vector.shape[0], `the channels of ${x.name} and the length of ${vector.name}`);
  }, x.shape[channelAxis(format, rank)]);
}

function elementsPerChannel({ shape }: Node, format: string): number {
  return elementCount(shape.toSpliced(channelAxis(format, shape.length), 1));
}

function inverseDeviation(p: Lowering, variance: Node, epsilon: number): Node {
  return p.unary('rsqrt', p.add(variance, epsilon));
}

function normalize(p: Lowering, x: Node, [mean, factor, offset]: readonly Node[], format: string): Node {
  const spread = (values: Node): Node => perChannel(p, values, x, format);
  return p.add(p.mul(p.sub(x, spread(mean)), spread(factor)), spread(offset));
}

function moments(p: Lowering, x: Node, format: string): Node[] {
  const average = (values: Node): Node => p.div(channelSums(p, values, format), elementsPerChannel(x, format));
  const mean = average(x);
  const centered = p.sub(x, perChannel(p, mean, x, format));
  return [mean, average(p.mul(centered, centered))];
}

function batchNormOp(version: Version): OpDef {
  const { suffix, statistics: U } = version;
  const scratch: ByName<string> = suffix === 'V3' ? { reserve_space_3: U } : {};
  return defineOp(`FusedBatchNorm${suffix}`, {
    inputs: { x: 'T', scale: U, offset: U, mean: U, variance: U },
    outputs: { y: 'T', batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U, ...scratch },
    attrs: { ...typeAttrs(version), ...batchNormAttrs, exponential_avg_factor: attr.float(1) },
    shapes({ x, scale, offset, mean, variance }, { data_format, is_training, exponential_avg_factor }) {
      const statistics = is_training && exponential_avg_factor === 1 ? [] : [mean, variance];
      const channels = [channelCount(x, [scale, offset, ...statistics], data_format)];
      return [x.shape, channels, channels, channels, channels, []];
    },
    lower(p, inputs, { epsilon, data_format, is_training, exponential_avg_factor: weight }) {
      const { scale, offset } = inputs;
      const x = p.cast(inputs.x, scale.dtype);
      const [mean, variance] = is_training ? moments(p, x, data_format) : [inputs.mean, inputs.variance];
      const factor = p.mul(inverseDeviation(p, variance, epsilon), scale);
      const y = p.cast(normalize(p, x, [mean, factor, offset], data_format), inputs.x.dtype);
      const reserved = [mean, variance, p.scalar(0, x.dtype)];
      if (!is_training) return [y, mean, variance, ...reserved];
      const n = elementsPerChannel(x, data_format);
      const unbiased = p.mul(variance, n / Math.max(n - 1, 1));
      const running = (old: Node, fresh: Node): Node =>
        weight === 1 ? fresh : p.add(p.mul(old, 1 - weight), p.mul(fresh, weight));
      return [y, running(inputs.mean, mean), running(inputs.variance, unbiased), ...reserved];
    },
    // As in TensorFlow, statistics are by-products and constants: no gradient flows from them or to them.
    gradient(g, { inputs, outputs, attrs, dy }) {
      const saved = attrs.is_training ? outputs.slice(3, 5) : [inputs.mean, inputs.variance];
      const operands = [dy, inputs.x, inputs.scale, ...saved, ...outputs.slice(5)];
      const [x, scale, offset] = g.ops(`FusedBatchNormGrad${suffix}`, operands, attrs as Attrs);
      return { x, scale, offset };
    },
  });
}

/** The gradient of a gradient op. In training, the statistics count as functions of `x`. */
function secondOrder(
  g: OpBuilder,
  inputs: ByName<Handle>,
  upstream: readonly Handle[],
  attrs: BatchNormAttrs,
): ByName<Handle> {
  const { dtype } = inputs.scale;
  const image = inputs.x;
  const shape = attrs.data_format.startsWith('NC')
    ? [g.dim(image, 0), g.dim(image, 1), g.extent(image, 2)]
    : [g.extent(image, 0, -1), g.dim(image, -1), 1];
  const [x, dy, byX] = [image, inputs.y_backprop, upstream[0]].map((each) => g.reshape(g.cast(each, dtype), shape));
  const [scale, byScale, byOffset] = [inputs.scale, upstream[1], upstream[2]].map((each) => g.expandDims(each, 1));
  const restored = (each: Handle): Handle => g.cast(g.reshapeLike(each, image), image.dtype);
  const average = (each: Handle): Handle => g.op('Mean', [each, g.ints([0, 2])], { keep_dims: true });

  const centered = g.sub(x, attrs.is_training ? average(x) : g.expandDims(inputs.reserve_space_1, 1));
  const variance = attrs.is_training ? average(g.square(centered)) : g.expandDims(inputs.reserve_space_2, 1);
  const inverse = g.op('Rsqrt', [g.add(variance, attrs.epsilon)]);
  const normalized = g.mul(centered, inverse);
  const along = (each: Handle): Handle => average(g.mul(each, normalized));
  // Carries a gradient from `normalized` back to `x`. The map is its own transpose.
  const back = (each: Handle): Handle =>
    g.mul(inverse, attrs.is_training ? g.sub(g.sub(each, average(each)), g.mul(normalized, along(each))) : each);

  const scaleTerms = g.mul(byX, back(dy));
  let dx = back(g.mul(byScale, dy));
  if (attrs.is_training) {
    const viaNormalized = back(g.add(g.mul(byX, along(dy)), g.mul(dy, along(byX))));
    const viaVariance = g.mul(normalized, average(scaleTerms));
    dx = g.sub(dx, g.mul(scale, inverse, g.add(viaNormalized, viaVariance)));
  }
  return {
    y_backprop: restored(g.add(g.mul(scale, back(byX)), g.add(g.mul(byScale, normalized), byOffset))),
    x: restored(dx),
    scale: g.sum(scaleTerms, [0, 2]),
  };
}

function batchNormGradientOp(version: Version): OpDef {
  const { suffix, statistics: U } = version;
  const scratch: ByName<string> = suffix === 'V3' ? { reserve_space_3: U } : {};
  const unused = Object.fromEntries(range(2, suffix === 'V3' ? 4 : 3).map((index) => [`reserve_space_${index}`, U]));
  return defineOp(`FusedBatchNormGrad${suffix}`, {
    inputs: {
      y_backprop: 'T',
      x: 'T',
      scale: U === 'U' ? 'float32' : U,
      reserve_space_1: U,
      reserve_space_2: U,
      ...scratch,
    },
    outputs: { x_backprop: 'T', scale_backprop: U, offset_backprop: U, ...unused },
    attrs: { ...typeAttrs(version), ...batchNormAttrs },
    shapes({ y_backprop, x, scale, reserve_space_1, reserve_space_2 }, { data_format }) {
      const channels = [channelCount(x, [scale, reserve_space_1, reserve_space_2], data_format)];
      return [mergeDims(x.shape, y_backprop.shape, 'the shapes of x and y_backprop'), channels, channels, [0], [0]];
    },
    lower(p, inputs, { epsilon, data_format, is_training }) {
      const { scale, reserve_space_1: mean, reserve_space_2: variance } = inputs;
      const [x, dy] = [inputs.x, inputs.y_backprop].map((each) => p.cast(each, scale.dtype));
      const spread = (values: Node): Node => perChannel(p, values, x, data_format);
      const inverse = inverseDeviation(p, variance, epsilon);
      const normalized = p.mul(p.sub(x, spread(mean)), spread(inverse));
      const byOffset = channelSums(p, dy, data_format);
      const byScale = channelSums(p, p.mul(dy, normalized), data_format);
      const share = (total: Node): Node => spread(p.div(total, elementsPerChannel(x, data_format)));
      const direct = is_training ? p.sub(p.sub(dy, share(byOffset)), p.mul(normalized, share(byScale))) : dy;
      const dx = p.cast(p.mul(direct, spread(p.mul(scale, inverse))), inputs.x.dtype);
      const nothing = p.zeros([0], scale.dtype);
      return [dx, byScale, byOffset, nothing, nothing];
    },
    gradient: (g, { inputs, outputs, upstream, attrs }) =>
      secondOrder(g, inputs, g.orZeros(upstream.slice(0, 3), outputs), attrs),
  });
}

const VERSIONS: readonly Version[] = [
  { suffix: '', statistics: 'T' },
  { suffix: 'V2', statistics: 'U' },
  { suffix: 'V3', statistics: 'U' },
];

export const [FusedBatchNorm, FusedBatchNormV2, FusedBatchNormV3] = VERSIONS.map(batchNormOp);
export const [FusedBatchNormGrad, FusedBatchNormGradV2, FusedBatchNormGradV3] = VERSIONS.map(batchNormGradientOp);

/** The oldest spelling, as in the first Inception graphs. Its statistics are ordinary inputs, with gradients. */
export const BatchNormWithGlobalNormalization = defineOp('BatchNormWithGlobalNormalization', {
  inputs: { t: 'T', m: 'T', v: 'T', beta: 'T', gamma: 'T' },
  outputs: { result: 'T' },
  attrs: { T: attr.type(FLOATS), variance_epsilon: attr.float(), scale_after_normalization: attr.bool() },
  shapes({ t, m, v, beta, gamma }) {
    requireRank(t, 4);
    return [t.shape.with(3, channelCount(t, [m, v, beta, gamma], 'NHWC'))];
  },
  lower(p, { t, m, v, beta, gamma }, { variance_epsilon, scale_after_normalization }) {
    const inverse = inverseDeviation(p, v, variance_epsilon);
    return [normalize(p, t, [m, scale_after_normalization ? p.mul(inverse, gamma) : inverse, beta], 'NHWC')];
  },
  gradient(g, { inputs: { t, m, v, gamma }, attrs, dy }) {
    const inverse = g.op('Rsqrt', [g.add(v, attrs.variance_epsilon)]);
    const factor = attrs.scale_after_normalization ? g.mul(inverse, gamma) : inverse;
    const total = g.sum(dy, [0, 1, 2]);
    const byFactor = g.sum(g.mul(dy, g.sub(t, m)), [0, 1, 2]);
    return {
      t: () => g.mul(dy, factor),
      m: () => g.neg(g.mul(total, factor)),
      v: () => g.mul(byFactor, factor, g.square(inverse), -0.5),
      beta: total,
      gamma: () => (attrs.scale_after_normalization ? g.mul(byFactor, inverse) : g.zerosLike(gamma)),
    };
  },
});

const responseAttrs = {
  depth_radius: attr.int(5, { min: 0 }),
  bias: attr.float(1),
  alpha: attr.float(1),
  beta: attr.float(0.5),
  T: attr.type(FLOATS, 'float32'),
};

/** For each channel, the sum of those at most `radius` away. */
function neighbourhoodSums(p: Lowering, x: Node, radius: number): Node {
  const channels = x.shape[3];
  const reach = Math.max(Math.min(radius, channels - 1), 0);
  const padded = p.pad(x, p.scalar(0, x.dtype), x.shape.with(3, channels + 2 * reach), [0, 0, 0, reach]);
  return range(2 * reach + 1)
    .map((start) => p.sliceAxis(padded, 3, start, channels))
    .reduce((sum, shifted) => p.add(sum, shifted));
}

function response(p: Lowering, x: Node, { depth_radius, bias, alpha }: AttrValues<typeof responseAttrs>): Node {
  return p.add(p.mul(neighbourhoodSums(p, p.mul(x, x), depth_radius), alpha), bias);
}

export const LRN = defineOp('LRN', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: responseAttrs,
  shapes({ input }) {
    requireRank(input, 4);
    return [input.shape];
  },
  lower: (p, { input }, attrs) => [p.mul(input, p.binary('pow', response(p, input, attrs), -attrs.beta))],
  gradient: (g, { inputs: { input }, attrs, y, dy }) => ({ input: g.op('LRNGrad', [dy, input, y], attrs) }),
});

export const LRNGrad = defineOp('LRNGrad', {
  inputs: { input_grads: 'T', input_image: 'T', output_image: 'T' },
  outputs: { output: 'T' },
  attrs: responseAttrs,
  shapes({ input_grads, input_image, output_image }) {
    requireRank(input_image, 4);
    return [mergeDims(mergeDims(input_grads.shape, input_image.shape), output_image.shape)];
  },
  lower(p, { input_grads: dy, input_image: x, output_image: y }, attrs) {
    const norm = response(p, x, attrs);
    const viaNeighbours = p.mul(x, neighbourhoodSums(p, p.div(p.mul(dy, y), norm), attrs.depth_radius));
    return [p.sub(p.mul(dy, p.binary('pow', norm, -attrs.beta)), p.mul(viaNeighbours, 2 * attrs.alpha * attrs.beta))];
  },
});
