// Fourier transforms of any length. A signal holds each element's real and imaginary part in turn.

import type { HostTensor } from '@haft/core';
import type { NodeOf } from '../program.js';

type Signal = Float64Array;

/** e^(-iπ turn(k)) for each `k` below `length`. */
function phases(length: number, turn: (k: number) => number): Signal {
  return Float64Array.from({ length: 2 * length }, (_, i) =>
    i % 2 === 0 ? Math.cos(Math.PI * turn(i >> 1)) : -Math.sin(Math.PI * turn(i >> 1)),
  );
}

function conjugate(x: Signal): Signal {
  return x.map((part, i) => (i % 2 === 0 ? part : -part));
}

/** The products of the elements that both signals have, and then zeros up to `length`. */
function multiply(a: Signal, b: Signal, length: number): Signal {
  const product = new Float64Array(2 * length);
  for (let i = 0; i < Math.min(a.length, b.length); i += 2) {
    product[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
    product[i + 1] = a[i] * b[i + 1] + a[i + 1] * b[i];
  }
  return product;
}

/** For a power of two. Each round merges pairs of interleaved transforms into ones twice as long. */
function radix2(n: number): (x: Signal) => Signal {
  const twiddles = phases(n >> 1, (k) => (2 * k) / n);
  return (x) => {
    let [from, to]: Signal[] = [x.slice(), new Float64Array(2 * n)];
    for (let stride = n; stride > 1; stride /= 2) {
      for (let turn = 0; turn < n; turn += stride) {
        for (let i = turn; i < turn + stride; i += 2) {
          const [even, odd] = [turn + i, turn + i + stride];
          const re = from[odd] * twiddles[turn] - from[odd + 1] * twiddles[turn + 1];
          const im = from[odd] * twiddles[turn + 1] + from[odd + 1] * twiddles[turn];
          to[i] = from[even] + re;
          to[i + 1] = from[even + 1] + im;
          to[i + n] = from[even] - re;
          to[i + n + 1] = from[even + 1] - im;
        }
      }
      [from, to] = [to, from];
    }
    return from;
  };
}

/** Bluestein's identity: between two chirps, a transform is a convolution, which may be padded to a power of two. */
function bluestein(n: number): (x: Signal) => Signal {
  const padded = 2 ** Math.ceil(Math.log2(2 * n - 1));
  const transform = radix2(padded);
  const chirp = phases(n, (k) => Number(BigInt(k) ** 2n % BigInt(2 * n)) / n);
  const taps = new Float64Array(2 * padded);
  taps.set(conjugate(chirp));
  for (let k = 1; k < n; k++) taps.copyWithin(2 * (padded - k), 2 * k, 2 * k + 2);
  const response = transform(taps).map((part) => part / padded);
  return (x) => {
    const filtered = multiply(transform(multiply(x, chirp, padded)), response, padded);
    return multiply(conjugate(transform(conjugate(filtered))), chirp, n);
  };
}

export function fft(node: NodeOf<'fft'>, [operand]: readonly HostTensor[], result: HostTensor): void {
  const [rows, n] = node.shape;
  const forward = (n & (n - 1)) === 0 ? radix2(n) : bluestein(n);
  const inverse = (x: Signal): Signal => conjugate(forward(conjugate(x))).map((part) => part / n);
  const [from, to] = [operand.data, result.data] as (Float32Array | Float64Array)[];
  for (let row = 0; row < rows; row++) {
    const x = Float64Array.from(from.subarray(2 * n * row, 2 * n * (row + 1)));
    to.set(node.params.inverse ? inverse(x) : forward(x), 2 * n * row);
  }
}
