import { invalidArgument } from '@haft/core/internal';
import { concat, range, type Size, scope, sizeOf, stack, type Tensor, tensor } from '@haft/tensor';
import { checkOptions, describe, requireTensor, typeOf } from '@haft/tensor/internal';
import type { Float } from '../module.js';
import { checkInput, sizesOf } from './inputs.js';

/** How rotary positions turn pairs of features. */
export interface RotaryOptions {
  /** The longest wavelength, over 2π. The default is 10,000. */
  readonly base?: number;
  /** Pairs neighbouring features, as GPT-J does. The default pairs the first half with the second, as GPT-NeoX does. */
  readonly interleaved?: boolean;
}

/**
 * Turns pairs of features of `[…batch, length, size]` by angles that grow with the position, so that the product of two
 * vectors depends on their distance. The first position is `offset`, by default 0.
 */
export function rotaryPositions(x: Tensor, options: RotaryOptions & { readonly offset?: Size } = {}): Float {
  const owner = 'rotaryPositions';
  checkOptions(owner, options, ['base', 'interleaved', 'offset']);
  const { base = 10_000, interleaved = false, offset = 0 } = options;
  const input = checkInput(owner, x, ['…', 'length', 'size']);
  const size = input.partialShape?.at(-1) ?? 1;
  if (size % 2 !== 0) throw invalidArgument(`${owner}: the last size of ${typeOf(input)} must be known and even.`);
  if (!(typeof base === 'number' && base > 0)) {
    throw invalidArgument(`${owner}: base must be a positive number, not ${describe(base)}.`);
  }
  const { context } = input;
  return scope(() => {
    const rates = Array.from({ length: size / 2 }, (_, pair) => base ** ((-2 * pair) / size));
    const steps = range(0, sizeOf(input, -2), { dtype: 'int32', context }).cast('float32');
    const positions = steps.add(typeof offset === 'number' ? offset : requireTensor(offset, owner).cast('float32'));
    const angles = positions.expandDims(1).mul(tensor(rates, { context }));
    const [cos, sin] = [angles.cos(), angles.sin()];
    const [a, b] = interleaved ? [input.slice('..., 0::2'), input.slice('..., 1::2')] : input.split(2, -1);
    const turned = [a.mul(cos).sub(b.mul(sin)), b.mul(cos).add(a.mul(sin))];
    return interleaved ? stack(turned, -1).reshape(sizesOf(input)) : concat(turned, -1);
  });
}
