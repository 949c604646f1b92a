// Making complex numbers, and taking them apart.

import { attr, COMPLEX, defineOp } from '../define/index.js';

export const Conj = defineOp('Conj', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(COMPLEX, 'complex64') },
  shapes: ({ input }) => [input.shape],
  lower: (p, { input }) => [p.conj(input)],
  gradient: (g, { dy }) => ({ input: g.conj(dy) }),
  gradientIgnoresInputs: true,
});
