import { einsum, grad, jit, randomNormal, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { expectClose, failure, values } from './support/values.js';

describe.each(contextsUnderTest)('einsum on $name', ({ context }) => {
  const square = () => tensor([1, 2, 3, 4], { shape: [2, 2], context });

  test.each([
    ['ii', 1, [5]],
    ['ji', 1, [1, 3, 2, 4]],
    ['ij, jk', 2, [7, 10, 15, 22]],
    ['ij,jk,kl->il', 3, [37, 54, 81, 118]],
    ['...i,...i,...i', 3, [9, 91]],
    ['ij->iij', 1, [1, 2, 0, 0, 0, 0, 3, 4]],
  ])('computes %s', (equation, count, expected) => {
    expect(values(einsum(equation, ...Array.from({ length: count }, square)))).toEqual(expected);
  });

  // The result is linear in each operand, so its product with the gradient gives the result back.
  test.each([
    ['a...b,b...->...a', [2, 3, 1, 4], [4, 5]],
    ['iij,jk->ki', [3, 3, 2], [2, 4]],
    ['...ab,...c->c...', [2, 1, 3, 2], [4, 5]],
    ['ab,...b->a...', [2, 3], [4, 2, 3]],
  ])('differentiates %s, also at unknown ranks', (equation, ...shapes) => {
    const operands = shapes.map((shape, seed) => randomNormal(shape, { seed, context }));
    const weights = randomNormal(einsum(equation, ...operands).shape, { seed: 9, context });
    const loss = (pair) =>
      einsum(equation, ...pair)
        .mul(weights)
        .sum();
    const signature = [operands.map(() => ({ dtype: 'float32', shape: null }))];
    for (const gradients of [grad(loss)(operands), jit(grad(loss), { signature })(operands)]) {
      expect(gradients.map((each) => each.shape)).toEqual(shapes);
      for (const [i, each] of gradients.entries())
        expectClose(each.mul(operands[i]).sum(), values(loss(operands)), 1e-4);
    }
  });

  test.each([
    ['ij,jk', 'is for 2 tensors, not 1'],
    ['ij->k', "has 'k', which no input has"],
    ['i..j->i', 'dots'],
    ['...j->j', 'needs it too'],
    ['ij->i->j', "exactly one '->'"],
  ])('rejects %s', (equation, reason) => {
    expect(failure(() => einsum(equation, square())).message).toContain(reason);
  });
});
