// Matches targets to a model's outputs, for losses and metrics. Callers open a scope.

import { areCompatible, invalidArgument, isFloat } from '@haft/core/internal';
import type { DType, Tensor } from '@haft/tensor';
import { requireTensor, typeOf } from '@haft/tensor/internal';

export function checkPair(owner: string, output: Tensor, target: Tensor): void {
  requireTensor(target, owner);
  if (isFloat(requireTensor(output, owner).dtype)) return;
  throw invalidArgument(`${owner}: the model's output comes first, and must be floats, not ${typeOf(output)}.`);
}

/** A column `[n, 1]` serves where `[n]`, of `rank` 1, is expected. */
export function withoutUnitAxis(x: Tensor, rank: number): Tensor {
  return x.partialShape?.length === rank + 1 && x.partialShape.at(-1) === 1 ? x.squeeze(-1) : x;
}

/** The target in the output's dtype and shape. It never broadcasts: `[n, 1]` against `[n]` would compare all pairs. */
export function alignTarget<D extends DType>(owner: string, output: Tensor<D>, target: Tensor): Tensor<D> {
  checkPair(owner, output, target);
  const shape = output.partialShape;
  const lacksUnitAxis = shape?.at(-1) === 1 && target.partialShape?.length === shape.length - 1;
  const aligned = lacksUnitAxis ? target.expandDims(-1) : withoutUnitAxis(target, shape?.length ?? -1);
  if (areCompatible(aligned.partialShape, shape)) return aligned.cast(output.dtype);
  throw invalidArgument(
    `${owner}: the target ${typeOf(target)} does not have the shape of the output ${typeOf(output)}.`,
  );
}
