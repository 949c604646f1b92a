// Each loss takes a model's output first and the target second. Those for classes take logits, not probabilities.

import { areCompatible, invalidArgument, isInteger } from '@haft/core/internal';
import { type DType, rawOp, scope, sizeOf, softplus, type Tensor, where } from '@haft/tensor';
import { checkOptions, describe, typeOf } from '@haft/tensor/internal';
import { checkRanges } from './checks.js';
import { sizesOf } from './layers/inputs.js';
import { alignTarget, checkPair, withoutUnitAxis } from './targets.js';

/** The options that every loss takes. */
export interface LossOptions {
  /** How to combine the losses of the examples. The default is `'mean'`. */
  readonly reduction?: 'mean' | 'sum' | 'none';
}

/** The options of `binaryCrossEntropy`. */
export interface BinaryCrossEntropyOptions extends LossOptions {
  /** Moves this share of each label's weight evenly to all classes. The default is 0. */
  readonly labelSmoothing?: number;
}

/** The options of `crossEntropy`. */
export interface CrossEntropyOptions extends BinaryCrossEntropyOptions {
  /** An integer label that marks padding. Its examples have no loss, and do not count in the mean. */
  readonly ignoreLabel?: number;
}

/** The options of `huberLoss`. */
export interface HuberOptions extends LossOptions {
  /** The error beyond which the loss grows linearly. The default is 1. */
  readonly delta?: number;
}

function reduceLoss<D extends DType>(losses: Tensor<D>, { reduction = 'mean' }: LossOptions): Tensor<D> {
  if (reduction === 'none') return losses;
  if (reduction === 'mean' || reduction === 'sum') return losses[reduction]();
  throw invalidArgument(`reduction must be 'mean', 'sum' or 'none', not ${describe(reduction)}.`);
}

/** Flattening would hide a mismatch such as transposed labels. */
function checkedLabels(logits: Tensor, labels: Tensor): Tensor {
  const isSparse = isInteger(labels.dtype);
  const expected = (isSparse ? logits.partialShape?.slice(0, -1) : logits.partialShape) ?? null;
  const given = isSparse && expected ? withoutUnitAxis(labels, expected.length) : labels;
  if (logits.partialShape?.at(-1) === 1) {
    throw invalidArgument(`crossEntropy: the logits ${typeOf(logits)} have only one class. Use binaryCrossEntropy.`);
  }
  if (areCompatible(given.partialShape, expected)) return given;
  const numbered = labels.dtype === 'string' ? 'unique(labels).inverse' : "labels.cast('int32')";
  throw invalidArgument(
    `crossEntropy: the labels ${typeOf(labels)} do not fit the logits ${typeOf(logits)}. ` +
      `Give an integer for each example, as ${numbered} does, or a float for each example and class.`,
  );
}

function crossEntropyOfRows(logits: Tensor, labels: Tensor, smoothing: number): Tensor {
  const rows = (x: Tensor): Tensor => x.reshape([-1, sizeOf(logits, -1)]);
  const scores = rows(logits);
  const [losses] = isInteger(labels.dtype)
    ? rawOp('SparseSoftmaxCrossEntropyWithLogits', [scores, labels.reshape([-1]).cast('int64')])
    : rawOp('SoftmaxCrossEntropyWithLogits', [scores, rows(labels).cast(logits.dtype)]);
  return smoothing === 0 ? losses : losses.mul(1 - smoothing).sub(scores.logSoftmax().mean(-1).mul(smoothing));
}

/**
 * The cross-entropy of the softmax of `logits`, whose last axis is the classes. `labels` holds each example's class as
 * an integer, or its probabilities as floats in the shape of `logits`.
 */
export function crossEntropy<D extends DType>(
  logits: Tensor<D>,
  labels: Tensor,
  options: CrossEntropyOptions = {},
): Tensor<D> {
  const owner = 'crossEntropy';
  checkPair(owner, logits, labels);
  checkOptions(owner, options, ['reduction', 'labelSmoothing', 'ignoreLabel']);
  const { labelSmoothing = 0, ignoreLabel, reduction = 'mean' } = options;
  checkRanges(owner, { labelSmoothing }, 1);
  if (ignoreLabel !== undefined && !isInteger(labels.dtype)) {
    throw invalidArgument(`${owner}: ignoreLabel needs integer labels, not ${typeOf(labels)}.`);
  }
  return scope(() => {
    const given = checkedLabels(logits, labels);
    const lossesOf = (targets: Tensor): Tensor<D> => {
      const flat = crossEntropyOfRows(logits, targets, labelSmoothing) as Tensor<D>;
      const isFlat = reduction !== 'none' && ignoreLabel === undefined;
      return isFlat ? flat : flat.reshape(sizesOf(logits).slice(0, -1));
    };
    if (ignoreLabel === undefined) return reduceLoss(lossesOf(given), options);
    const counts = given.cast('int64').notEqual(ignoreLabel);
    const losses = where(counts, lossesOf(where(counts, given, 0)), 0);
    return reduction === 'mean' ? losses.sum().divNoNan(counts.cast(logits.dtype).sum()) : reduceLoss(losses, options);
  });
}

/** The cross-entropy of the sigmoid of each logit. A label is a bool, 0 or 1, or a probability. */
export function binaryCrossEntropy<D extends DType>(
  logits: Tensor<D>,
  labels: Tensor,
  options: BinaryCrossEntropyOptions = {},
): Tensor<D> {
  const owner = 'binaryCrossEntropy';
  checkOptions(owner, options, ['reduction', 'labelSmoothing']);
  const { labelSmoothing = 0 } = options;
  checkRanges(owner, { labelSmoothing }, 1);
  return scope(() => {
    const yes = alignTarget(owner, logits, labels)
      .mul(1 - labelSmoothing)
      .add(labelSmoothing / 2);
    const no = yes.neg().add(1);
    return reduceLoss(yes.mul(softplus(logits.neg())).add(no.mul(softplus(logits))), options);
  });
}

/** The Kullback-Leibler divergence of the softmax of `logits` from `probabilities`, along the last axis. */
export function klDivergence<D extends DType>(
  logits: Tensor<D>,
  probabilities: Tensor,
  options: LossOptions = {},
): Tensor<D> {
  checkOptions('klDivergence', options, ['reduction']);
  return scope(() => {
    const target = alignTarget('klDivergence', logits, probabilities);
    const isPossible = target.greater(0);
    const ratio = where(isPossible, target, 1).log().sub(logits.logSoftmax());
    return reduceLoss(target.mul(where(isPossible, ratio, 0)).sum(-1), options);
  });
}

/** The mean of `(output - target)²`. */
export function meanSquaredError<D extends DType>(
  output: Tensor<D>,
  target: Tensor,
  options: LossOptions = {},
): Tensor<D> {
  checkOptions('meanSquaredError', options, ['reduction']);
  return scope(() => {
    const expected = alignTarget('meanSquaredError', output, target);
    return reduceLoss(output.squaredDifference(expected), options);
  });
}

function absoluteError<D extends DType>(owner: string, output: Tensor<D>, target: Tensor): Tensor<D> {
  return alignTarget(owner, output, target).sub(output).abs() as Tensor<D>;
}

/** The mean of `|output - target|`, which outliers sway less than the squared error. */
export function meanAbsoluteError<D extends DType>(
  output: Tensor<D>,
  target: Tensor,
  options: LossOptions = {},
): Tensor<D> {
  checkOptions('meanAbsoluteError', options, ['reduction']);
  return scope(() => reduceLoss(absoluteError('meanAbsoluteError', output, target), options));
}

/** Half the squared error up to `delta`, and a straight line beyond, so that outliers weigh less. */
export function huberLoss<D extends DType>(output: Tensor<D>, target: Tensor, options: HuberOptions = {}): Tensor<D> {
  checkOptions('huberLoss', options, ['reduction', 'delta']);
  const { delta = 1 } = options;
  checkRanges('huberLoss', { delta });
  return scope(() => {
    const error = absoluteError('huberLoss', output, target);
    const inner = error.minimum(delta);
    return reduceLoss(inner.mul(error.sub(inner.mul(0.5))), options);
  });
}
