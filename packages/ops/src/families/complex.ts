// Making complex numbers, and taking them apart.

import type { DType } from '@haft/core';
import { realDType } from '@haft/core/internal';
import {
  attr,
  broadcastDims,
  COMPLEX,
  defineOp,
  type Handle,
  invalidArgument,
  type Lowering,
  type Node,
  type OpBuilder,
  type OpDef,
} from '../define/index.js';

export const PARTS: readonly DType[] = ['float32', 'float64'];

export function complexDType(part: DType | undefined): DType {
  return part === 'float64' ? 'complex128' : 'complex64';
}

export function requireSamePrecision(part: DType, whole: DType): void {
  if (realDType(whole) !== part) throw invalidArgument(`${whole} has parts of ${realDType(whole)}, not of ${part}.`);
}

export const Complex = defineOp('Complex', {
  inputs: { real: 'T', imag: 'T' },
  outputs: { out: 'Tout' },
  attrs: { T: attr.type(PARTS, 'float32'), Tout: attr.type(COMPLEX, 'complex64') },
  completeAttrs(attrs) {
    attrs.Tout ??= complexDType(attrs.T);
  },
  shapes({ real, imag }, { T, Tout }) {
    requireSamePrecision(T, Tout);
    return [broadcastDims(real.shape, imag.shape)];
  },
  lower: (p, { real, imag }) => [p.complex(real, imag)],
  gradient: (g, { inputs: { real, imag }, dy }) => ({
    real: () => g.sumTo(g.op('Real', [dy]), real),
    imag: () => g.sumTo(g.op('Imag', [dy]), imag),
  }),
});

export const Conj = defineOp('Conj', {
  inputs: { input: 'T' },
  outputs: { output: 'T' },
  attrs: { T: attr.type(COMPLEX, 'complex64') },
  shapes: ({ input }) => [input.shape],
  lower: (p, { input }) => [p.conj(input)],
  gradient: (g, { dy }) => ({ input: g.conj(dy) }),
  gradientIgnoresInputs: true,
});

interface Component {
  readonly names?: readonly [string, string];
  lower(p: Lowering, z: Node): Node;
  gradient(g: OpBuilder, backward: { z: Handle; y: Handle; dy: Handle }): Handle;
}

/** A real function of a complex number. */
function componentOp(
  name: string,
  { names: [input, output] = ['input', 'output'], lower, gradient }: Component,
): OpDef {
  return defineOp(name, {
    inputs: { [input]: 'T' },
    outputs: { [output]: 'Tout' },
    attrs: { T: attr.type(COMPLEX, 'complex64'), Tout: attr.type(PARTS, 'float32') },
    completeAttrs(attrs) {
      attrs.Tout ??= attrs.T && realDType(attrs.T);
    },
    shapes(inputs, { T, Tout }) {
      requireSamePrecision(Tout, T);
      return [inputs[input].shape];
    },
    lower: (p, inputs) => [lower(p, inputs[input])],
    gradient: (g, { inputs, y, dy }) => ({ [input]: gradient(g, { z: inputs[input], y, dy }) }),
  });
}

function asReal(g: OpBuilder, x: Handle): Handle {
  return g.op('Complex', [x, g.scalar(0, x.dtype)]);
}

function asImaginary(g: OpBuilder, x: Handle): Handle {
  return g.op('Complex', [g.scalar(0, x.dtype), x]);
}

export const Real = componentOp('Real', { lower: (p, z) => p.real(z), gradient: (g, { dy }) => asReal(g, dy) });

export const Imag = componentOp('Imag', { lower: (p, z) => p.imag(z), gradient: (g, { dy }) => asImaginary(g, dy) });

export const Angle = componentOp('Angle', {
  lower: (p, z) => p.binary('atan2', p.imag(z), p.real(z)),
  gradient: (g, { z, dy }) => g.div(asImaginary(g, dy), g.conj(z)),
});

export const ComplexAbs = componentOp('ComplexAbs', {
  names: ['x', 'y'],
  lower: (p, z) => p.abs(z),
  gradient: (g, { z, y, dy }) => g.mul(asReal(g, dy), g.op('DivNoNan', [z, asReal(g, y)])),
});
