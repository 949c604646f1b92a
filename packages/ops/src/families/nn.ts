// Biases, softmax and cross-entropy.

import {
  type AttrSpecs,
  attr,
  broadcastDims,
  defineOp,
  FLOATS,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDim,
  type Node,
  NUMBERS,
  type OpBuilder,
  type OpDef,
  range,
  requireMinRank,
  requireRank,
} from '../define/index.js';

const biasAttrs = { T: attr.type(NUMBERS), data_format: attr.oneOf(['NHWC', 'NCHW'], 'NHWC') };

export function channelAxis(format: string, rank: number): number {
  return format.startsWith('NC') ? 1 : rank - 1;
}

/** A value for each channel, in a shape that broadcasts over `image`. */
export function perChannel(p: Lowering, values: Node, image: Node, format: string): Node {
  const channels = channelAxis(format, image.shape.length);
  return p.reshape(
    values,
    image.shape.map((size, axis) => (axis === channels ? size : 1)),
  );
}

/** Adds up all of each channel. */
export function channelSums(p: Lowering, image: Node, format: string): Node {
  const rank = image.shape.length;
  return p.sum(image, range(rank).toSpliced(channelAxis(format, rank), 1));
}

function biasAddOp(name: string, attrs: AttrSpecs): OpDef {
  const formatOf = ({ data_format }: Readonly<Record<string, unknown>>): string => String(data_format ?? 'NHWC');
  return defineOp(name, {
    inputs: { value: 'T', bias: 'T' },
    outputs: { output: 'T' },
    attrs,
    shapes({ value, bias }, given) {
      requireMinRank(value, 2);
      requireRank(bias, 1);
      const axis = channelAxis(formatOf(given), value.shape.length);
      return [
        value.shape.with(axis, mergeDim(value.shape[axis], bias.shape[0], 'the channels and the length of bias')),
      ];
    },
    lower: (p, { value, bias }, given) => [p.add(value, perChannel(p, bias, value, formatOf(given)))],
    gradient: (g, { attrs: given, dy }) => ({
      value: dy,
      bias: () => g.op('BiasAddGrad', [dy], { data_format: formatOf(given) }),
    }),
    gradientIgnoresInputs: true,
  });
}

export const BiasAdd = biasAddOp('BiasAdd', biasAttrs);
export const BiasAddV1 = biasAddOp('BiasAddV1', { T: biasAttrs.T });

export const BiasAddGrad = defineOp('BiasAddGrad', {
  inputs: { out_backprop: 'T' },
  outputs: { output: 'T' },
  attrs: biasAttrs,
  shapes({ out_backprop }, { data_format }) {
    requireMinRank(out_backprop, 2);
    return [[out_backprop.shape[channelAxis(data_format, out_backprop.shape.length)]]];
  },
  lower: (p, { out_backprop }, { data_format }) => [channelSums(p, out_backprop, data_format)],
  gradient: (g, { inputs: { out_backprop }, attrs: { data_format }, dy }) => ({
    out_backprop: g.op('BiasAdd', [g.zerosLike(out_backprop), dy], { data_format }),
  }),
});

/** The parts of a softmax over the last axis. Shifted logits are at most 0, so `exp` cannot overflow. */
function softmaxParts(p: Lowering, logits: Node): { shifted: Node; weights: Node; total: Node } {
  const eachRow = [logits.shape.length - 1];
  const shifted = p.sub(logits, p.reduce('max', logits, eachRow, true));
  const weights = p.exp(shifted);
  return { shifted, weights, total: p.sum(weights, eachRow, true) };
}

/** Carries `dy` back through a softmax that gave `y`. */
function throughSoftmax(g: OpBuilder, y: Handle, dy: Handle): Handle {
  return g.mul(y, g.sub(dy, g.sum(g.mul(dy, y), [-1], true)));
}

/** Turns each row into probabilities. A logit of -Infinity gets 0, unless its whole row is -Infinity (NaN). */
export const Softmax = defineOp('Softmax', {
  inputs: { logits: 'T' },
  outputs: { softmax: 'T' },
  attrs: { T: attr.type(FLOATS) },
  shapes({ logits }) {
    requireMinRank(logits, 1);
    return [logits.shape];
  },
  lower(p, { logits }) {
    const { weights, total } = softmaxParts(p, logits);
    return [p.div(weights, total)];
  },
  gradient: (g, { y, dy }) => ({ logits: throughSoftmax(g, y, dy) }),
  gradientIgnoresInputs: true,
});

export const LogSoftmax = defineOp('LogSoftmax', {
  inputs: { logits: 'T' },
  outputs: { logsoftmax: 'T' },
  attrs: { T: attr.type(FLOATS) },
  shapes({ logits }) {
    requireMinRank(logits, 1);
    return [logits.shape];
  },
  lower(p, { logits }) {
    const { shifted, total } = softmaxParts(p, logits);
    return [p.sub(shifted, p.log(total))];
  },
  gradient: (g, { y, dy }) => ({ logits: g.sub(dy, g.mul(g.sum(dy, [-1], true), g.op('Exp', [y]))) }),
  gradientIgnoresInputs: true,
});

/** The gradient by the logits, through both outputs. `slope` is the loss's derivative: softmax minus labels. */
function logitsGradient(g: OpBuilder, logits: Handle, slope: Handle, upstream: readonly (Handle | null)[]): Handle {
  const [byLoss, bySlope] = upstream;
  const terms = [
    byLoss && g.mul(g.expandDims(byLoss, -1), slope),
    bySlope && throughSoftmax(g, g.op('Softmax', [logits]), bySlope),
  ];
  return terms.filter((term) => term !== null).reduce((sum, term) => g.add(sum, term));
}

export const SoftmaxCrossEntropyWithLogits = defineOp('SoftmaxCrossEntropyWithLogits', {
  inputs: { features: 'T', labels: 'T' },
  outputs: { loss: 'T', backprop: 'T' },
  attrs: { T: attr.type(FLOATS) },
  shapes({ features, labels }) {
    const shape = broadcastDims(features.shape, labels.shape);
    if (shape.length !== 2) throw invalidArgument('features and labels must broadcast to [batch, classes].');
    return [[shape[0]], shape];
  },
  lower(p, { features, labels }, _, [, shape]) {
    const { shifted, weights, total } = softmaxParts(p, p.broadcastTo(features, shape));
    return [p.sum(p.mul(labels, p.sub(p.log(total), shifted)), [1]), p.sub(p.div(weights, total), labels)];
  },
  gradient(g, { inputs: { features, labels }, outputs: [, backprop], upstream }) {
    const logits = g.broadcastLike(features, backprop);
    // As in TensorFlow, no gradient flows from `backprop` to the labels. So the slope is computed afresh, which keeps
    // second derivatives by the labels right.
    const slope = (): Handle => g.sub(g.op('Softmax', [logits]), labels);
    const [byLoss] = upstream;
    return {
      features: () => g.sumTo(logitsGradient(g, logits, slope(), upstream), features),
      labels: () => byLoss && g.sumTo(g.mul(g.expandDims(g.neg(byLoss), -1), g.op('LogSoftmax', [logits])), labels),
    };
  },
});

export const SparseSoftmaxCrossEntropyWithLogits = defineOp('SparseSoftmaxCrossEntropyWithLogits', {
  inputs: { features: 'T', labels: 'Tlabels' },
  outputs: { loss: 'T', backprop: 'T' },
  attrs: { T: attr.type(FLOATS), Tlabels: attr.index('int64') },
  shapes({ features, labels }) {
    requireRank(features, 2);
    requireRank(labels, 1);
    const batch = mergeDim(features.shape[0], labels.shape[0], 'the batch sizes of features and labels');
    return [[batch], [batch, features.shape[1]]];
  },
  lower(p, { features, labels }) {
    const [batch, classes] = features.shape;
    p.checkIndices(labels, classes, 'label');
    const { shifted, weights, total } = softmaxParts(p, features);
    const isLabel = p.equal(p.iota(features.shape, 1), p.reshape(p.cast(labels, 'int32'), [batch, 1]));
    const loss = p.sub(p.log(p.reshape(total, [batch])), p.gather(shifted, labels, 1, 1));
    return [loss, p.sub(p.div(weights, total), p.cast(isLabel, features.dtype))];
  },
  gradient: (g, { inputs: { features }, outputs: [, backprop], upstream }) => ({
    features: logitsGradient(g, features, backprop, upstream),
  }),
});
