// Contractions of any number of tensors, in Einstein's notation.

import type { DType } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { apply } from '../execution/dispatch.js';
import { operands, type TensorLike } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';

/** The ellipsis, if `terms` have one, and then those of their letters that `keep` accepts. */
function labelsIn(terms: readonly string[], keep: (letter: string, uses: number) => boolean): string[] {
  const text = terms.join(',');
  const letters = [...text.replace(/[.,]/g, '')];
  const kept = [...new Set(letters)].filter((letter) => keep(letter, letters.filter((each) => each === letter).length));
  return text.includes('...') ? ['...', ...kept] : kept;
}

/**
 * Multiplies tensors, and sums over the letters that the output lacks: `einsum('bij,bjk->bik', a, b)`. Without `->`,
 * the output has the letters that occur once, in alphabetical order. Tensors are combined from left to right.
 */
export function einsum<D extends DType = 'float32'>(equation: string, ...tensors: TensorLike<D>[]): Tensor<D> {
  if (typeof equation !== 'string') throw invalidArgument(`einsum: expected an equation, not ${describe(equation)}.`);
  const [left, ...right] = equation.replace(/\s/g, '').split('->');
  const terms = left.split(',');
  if (terms.length !== tensors.length) {
    throw invalidArgument(`einsum: '${equation}' is for ${terms.length} tensors, not ${tensors.length}.`);
  }
  const output =
    right.length > 0
      ? right.join('->')
      : labelsIn(terms, (_, uses) => uses === 1)
          .sort()
          .join('');
  const inputs = operands(tensors, 'Einsum');
  return scope(() => {
    while (inputs.length > 2) {
      const pair = terms.splice(0, 2);
      const needed = terms.join('') + output;
      terms.unshift(labelsIn(pair, (letter) => needed.includes(letter)).join(''));
      inputs.unshift(apply('Einsum', inputs.splice(0, 2), { equation: `${pair.join(',')}->${terms[0]}` }));
    }
    return apply<D>('Einsum', inputs, { equation: `${terms.join(',')}->${output}` });
  });
}
