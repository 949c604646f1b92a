// Measures of a model for `fit` and `evaluate`. As with losses, the output comes first, and holds logits for classes.

import { areCompatible, invalidArgument, isInteger } from '@haft/core/internal';
import { inTopK, onesLike, scope, segmentSum, sizeOf, stack, type Tensor } from '@haft/tensor';
import { typeOf } from '@haft/tensor/internal';
import { checkSizes } from './checks.js';
import { alignTarget, checkPair, withoutUnitAxis } from './targets.js';

/** A measure that is not a mean over examples, but follows from sums over all of them. */
export interface SummedMetric<Output = Tensor, Target = Tensor> {
  /** Numbers that are added up over the batches. This runs under `jit`. */
  totals(output: Output, target: Target): Tensor;
  result(totals: readonly number[]): number;
}

/** A function, such as a loss, whose result is averaged with each batch weighted by its size; or a summed metric. */
export type Metric<Output = Tensor, Target = Tensor> =
  ((output: Output, target: Target) => Tensor) | SummedMetric<Output, Target>;

/** Each example's class, from integers or from a row of probabilities. */
function classesOf(owner: string, logits: Tensor, labels: Tensor): Tensor<'int32'> {
  checkPair(owner, logits, labels);
  const isDense = !isInteger(labels.dtype) && areCompatible(labels.partialShape, logits.partialShape);
  const classes = isDense ? labels.argMax() : withoutUnitAxis(labels, logits.rank - 1);
  if (areCompatible(classes.partialShape, logits.partialShape?.slice(0, -1) ?? null)) return classes.cast('int32');
  throw invalidArgument(`${owner}: the labels ${typeOf(labels)} do not fit the logits ${typeOf(logits)}.`);
}

function decisions(owner: string, logits: Tensor, labels: Tensor): [predicted: Tensor, actual: Tensor] {
  const actual = alignTarget(owner, logits, labels).greater(0.5);
  return [logits.greater(0), actual];
}

/** The share of logits whose sign agrees with a label of 0 or 1. */
export function binaryAccuracy(logits: Tensor, labels: Tensor): Tensor<'float32'> {
  return scope(() => {
    const [predicted, actual] = decisions('binaryAccuracy', logits, labels);
    return predicted.equal(actual).cast('float32').mean();
  });
}

/** The share of examples whose largest logit is that of their class. With one logit each, it is `binaryAccuracy`. */
export function accuracy(logits: Tensor, labels: Tensor): Tensor<'float32'> {
  checkPair('accuracy', logits, labels);
  if (logits.partialShape?.at(-1) === 1 || (logits.rank === 1 && labels.rank > 0))
    return binaryAccuracy(logits, labels);
  return scope(() => classesOf('accuracy', logits, labels).equal(logits.argMax()).cast('float32').mean());
}

/** The share of examples whose class is among the `k` largest logits. */
export function topKAccuracy(k: number): (logits: Tensor, labels: Tensor) => Tensor<'float32'> {
  checkSizes('topKAccuracy', { k });
  return (logits, labels) =>
    scope(() => {
      const classes = classesOf('topKAccuracy', logits, labels).reshape([-1]);
      const rows = logits.reshape([-1, sizeOf(logits, -1)]).cast('float32');
      return inTopK(rows, classes, k).cast('float32').mean();
    });
}

function fromCounts(owner: string, result: (hits: number, predicted: number, actual: number) => number): SummedMetric {
  return {
    totals: (logits, labels) =>
      scope(() => {
        const [predicted, actual] = decisions(owner, logits, labels);
        return stack([predicted.logicalAnd(actual), predicted, actual].map((flags) => flags.cast('float64').sum()));
      }),
    result: ([hits, predicted, actual]) => (hits === 0 ? 0 : result(hits, predicted, actual)),
  };
}

/** Of the positive logits, the share whose label is 1. */
export const precision = fromCounts('precision', (hits, predicted) => hits / predicted);

/** Of the labels that are 1, the share whose logit is positive. */
export const recall = fromCounts('recall', (hits, _, actual) => hits / actual);

/** The harmonic mean of precision and recall. */
export const f1 = fromCounts('f1', (hits, predicted, actual) => (2 * hits) / (predicted + actual));

const AUC_BINS = 1000;

/** The area under the ROC curve, with probabilities counted in 1,000 bins. It is NaN unless both labels occur. */
export const auc: SummedMetric = {
  totals: (logits, labels) =>
    scope(() => {
      const [, actual] = decisions('auc', logits, labels);
      const bins = logits
        .sigmoid()
        .mul(AUC_BINS)
        .cast('int32')
        .clip(0, AUC_BINS - 1);
      const slots = actual.cast('int32').mul(AUC_BINS).add(bins).reshape([-1]);
      return segmentSum(onesLike(slots), slots, 2 * AUC_BINS);
    }),
  result(totals) {
    let [negativesBelow, positives, orderedPairs] = [0, 0, 0];
    for (let bin = 0; bin < AUC_BINS; bin++) {
      orderedPairs += totals[AUC_BINS + bin] * (negativesBelow + totals[bin] / 2);
      negativesBelow += totals[bin];
      positives += totals[AUC_BINS + bin];
    }
    return orderedPairs / (positives * negativesBelow);
  },
};

/** For each column of the target: the count, and the sums of squared errors, of values and of their squares. */
function columnSums(owner: string, output: Tensor, target: Tensor): Tensor {
  return scope(() => {
    const columns = (x: Tensor): Tensor => x.cast('float64').reshape([-1, x.rank < 2 ? 1 : sizeOf(x, -1)]);
    const expected = columns(alignTarget(owner, output, target));
    const terms = [onesLike(expected), expected.squaredDifference(columns(output)), expected, expected.square()];
    return stack(
      terms.map((term) => term.sum(0)),
      -1,
    );
  });
}

function meanOverColumns(totals: readonly number[], measure: (sums: readonly number[]) => number): number {
  const values = Array.from({ length: totals.length / 4 }, (_, i) => measure(totals.slice(4 * i, 4 * i + 4)));
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The root of the mean squared error over all examples, in the units of the target. */
export const rootMeanSquaredError: SummedMetric = {
  totals: (output, target) => columnSums('rootMeanSquaredError', output, target),
  result: (totals) => Math.sqrt(meanOverColumns(totals, ([count, errors]) => errors / count)),
};

/** The share of the target's variance that the output explains, averaged over the columns. */
export const rSquared: SummedMetric = {
  totals: (output, target) => columnSums('rSquared', output, target),
  result: (totals) =>
    meanOverColumns(totals, ([count, errors, sum, squares]) => 1 - errors / (squares - sum ** 2 / count)),
};
