import { AbstractContext } from '@haft/core';
import { invalidArgument, MADE_BY } from '@haft/core/internal';
import { Tensor } from '../tensor.js';

export const OF_ANOTHER_COPY = 'of another copy of Haft (see `npm ls @haft/core @haft/tensor`, and try `npm dedupe`)';

export function isOfAnotherCopy(value: unknown): value is object {
  const maker = (value as { [MADE_BY]?: unknown } | null | undefined)?.[MADE_BY];
  return maker !== undefined && maker !== Tensor && maker !== AbstractContext;
}

/** For code that passes over what it does not know, which would freeze such a tensor, or leave it untrained. */
export function refuseAnotherCopy(value: unknown): void {
  if (isOfAnotherCopy(value)) throw invalidArgument(`Cannot use a ${value.constructor.name} ${OF_ANOTHER_COPY}.`);
}
