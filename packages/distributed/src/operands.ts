// Takes the tensors of a collective to host memory, and its results back.

import type { DType } from '@haft/core';
import { formatType, invalidArgument, isOpaque } from '@haft/core/internal';
import { type Context, scope, Tensor } from '@haft/tensor';
import { describe, snapshotOf } from '@haft/tensor/internal';
import { type Part, toPart } from './buckets.js';

export interface Operand extends Part {
  /** What the caller gave and gets back. `dtype` is what travels, which may be wider. */
  readonly given: DType;
  readonly context: Context | undefined;
}

/** Takes the value as it is now, so the caller may dispose or assign the tensor at once. */
export async function readOperand(
  name: string,
  x: unknown,
  travelsAs = (dtype: DType): DType => dtype,
): Promise<Operand> {
  if (!(x instanceof Tensor)) throw invalidArgument(`${name}: expected a tensor, not ${describe(x)}.`);
  const { dtype: given, context } = x as Tensor;
  if (given === 'string' || isOpaque(given)) {
    throw invalidArgument(`${name}: a ${given} tensor has no fixed size in bytes. Encode it as uint8.`);
  }
  const dtype = travelsAs(given);
  const wide = dtype === given ? undefined : x.cast(dtype);
  const handle = snapshotOf(wide ?? x, name);
  wide?.dispose();
  try {
    if (handle.state !== 'ready') await handle.ready();
    return { ...toPart(handle.resolve()), given, context };
  } finally {
    handle.unref();
  }
}

export function typeOfOperand({ given, shape }: Operand): string {
  return formatType({ dtype: given, shape });
}

export function toTensors(operands: readonly Operand[]): Tensor[] {
  return scope(() =>
    operands.map(({ bytes, dtype, shape, given, context }) => {
      const result = Tensor.fromBytes(bytes, { dtype, shape, context });
      return dtype === given ? result : result.cast(given);
    }),
  );
}
