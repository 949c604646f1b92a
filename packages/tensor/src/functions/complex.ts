// Making complex numbers, and taking them apart.

import type { DType } from '@haft/core';
import { isComplex } from '@haft/core/internal';
import { binary, requireTensor, type TensorLike, unary } from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import type { Tensor } from '../tensor.js';
import type { ComplexOf, RealOf } from '../values/types.js';

/** `re + i im`, from float32 or float64 parts. */
export function complex<D extends DType = 'float32'>(re: TensorLike<D>, im: TensorLike<D>): Tensor<ComplexOf<D>> {
  return binary('Complex', re, im);
}

/** The real part. That of a real tensor is itself. */
export function real<D extends DType>(x: Tensor<D>): Tensor<RealOf<D>> {
  return unary(isComplex(requireTensor(x, 'real').dtype) ? 'Real' : 'Identity', x);
}

/** The imaginary part. That of a real tensor is zero. */
export function imag<D extends DType>(x: Tensor<D>): Tensor<RealOf<D>> {
  return unary(isComplex(requireTensor(x, 'imag').dtype) ? 'Imag' : 'ZerosLike', x);
}

/** The complex conjugate. That of a real tensor is itself. */
export function conj<D extends DType>(x: Tensor<D>): Tensor<D> {
  return unary(isComplex(requireTensor(x, 'conj').dtype) ? 'Conj' : 'Identity', x);
}

/** The angle from the positive real axis, in radians from -π to π. */
export function angle<D extends DType>(x: Tensor<D>): Tensor<RealOf<D>> {
  return scope(() => unary('Angle', isComplex(requireTensor(x, 'angle').dtype) ? x : complex(x, 0)));
}
