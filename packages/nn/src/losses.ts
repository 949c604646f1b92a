import { areCompatible, formatType, invalidArgument, isInteger } from '@haft/core/internal';
import { type DType, rawOp, scope, shapeOf, sizeOf, type Tensor } from '@haft/tensor';
import { requireTensor } from '@haft/tensor/internal';

export interface LossOptions {
  /** How to combine the losses of the examples. The default is `'mean'`. */
  readonly reduction?: 'mean' | 'sum' | 'none';
}

function reduceLoss<D extends DType>(losses: Tensor<D>, { reduction = 'mean' }: LossOptions): Tensor<D> {
  if (reduction === 'none') return losses;
  if (reduction === 'mean' || reduction === 'sum') return losses[reduction]();
  throw invalidArgument(`reduction must be 'mean', 'sum' or 'none', not '${reduction}'.`);
}

/** Flattening would hide a mismatch such as transposed labels. */
function checkLabelShape(logits: Tensor, labels: Tensor, isSparse: boolean): void {
  const expected = isSparse ? logits.partialShape?.slice(0, -1) : logits.partialShape;
  if (areCompatible(expected ?? null, labels.partialShape)) return;
  const [seenLogits, seenLabels] = [logits, labels].map((x) => formatType({ dtype: x.dtype, shape: x.partialShape }));
  throw invalidArgument(
    `crossEntropy: the labels ${seenLabels} do not fit the logits ${seenLogits}. ` +
      'Give an integer for each example, or a float for each example and class.',
  );
}

/**
 * The cross-entropy of the softmax of `logits`, whose last axis is the classes. `labels` holds each example's class as
 * an integer, or its probabilities as floats in the shape of `logits`.
 */
export function crossEntropy<D extends DType>(logits: Tensor<D>, labels: Tensor, options: LossOptions = {}): Tensor<D> {
  for (const x of [logits, labels]) requireTensor(x, 'crossEntropy');
  const isSparse = isInteger(labels.dtype);
  checkLabelShape(logits, labels, isSparse);
  return scope(() => {
    const rows = (x: Tensor): Tensor => x.reshape([-1, sizeOf(logits, -1)]);
    const [losses] = isSparse
      ? rawOp('SparseSoftmaxCrossEntropyWithLogits', [rows(logits), labels.reshape([-1]).cast('int64')])
      : rawOp('SoftmaxCrossEntropyWithLogits', [rows(logits), rows(labels)]);
    const shaped = options.reduction === 'none' ? losses.reshape(shapeOf(logits).slice([0, -1])) : losses;
    return reduceLoss(shaped as Tensor<D>, options);
  });
}
