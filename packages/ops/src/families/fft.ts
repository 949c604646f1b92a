// Fourier transforms over the last one, two or three axes.

import type { Dims, Shape } from '@haft/core';
import { elementCount, realDType } from '@haft/core/internal';
import {
  attr,
  COMPLEX,
  type Dim,
  defineOp,
  freeDims,
  type Handle,
  invalidArgument,
  type Lowering,
  mergeDim,
  type Node,
  type OpBuilder,
  type OpDef,
  type Operand,
  range,
  requireMinRank,
  requireRank,
  shapeFrom,
} from '../define/index.js';
import { complexDType, PARTS, requireSamePrecision } from './complex.js';

function suffix(rank: number): string {
  return rank === 1 ? '' : `${rank}D`;
}

function transform(p: Lowering, x: Node, axes: readonly number[], inverse: boolean): Node {
  return axes.reduce((result, axis) => p.fft(result, axis, inverse), x);
}

function lastAxes({ shape }: Node, rank: number): number[] {
  return range(rank, shape.length - rank);
}

function complexOp(rank: number, inverse: boolean): OpDef {
  return defineOp(`${inverse ? 'I' : ''}FFT${suffix(rank)}`, {
    inputs: { input: 'Tcomplex' },
    outputs: { output: 'Tcomplex' },
    attrs: { Tcomplex: attr.type(COMPLEX, 'complex64') },
    shapes({ input }) {
      requireMinRank(input, rank);
      return [input.shape];
    },
    lower: (p, { input }) => [transform(p, input, lastAxes(input, rank), inverse)],
    gradient(g, { dy }) {
      const count = g.cast(g.size(g.extent(dy, -rank)), dy.dtype);
      const back = g.op(`${inverse ? '' : 'I'}FFT${suffix(rank)}`, [dy]);
      return { input: inverse ? g.div(back, count) : g.mul(back, count) };
    },
    gradientIgnoresInputs: true,
  });
}

export const FFT = complexOp(1, false);
export const FFT2D = complexOp(2, false);
export const FFT3D = complexOp(3, false);
export const IFFT = complexOp(1, true);
export const IFFT2D = complexOp(2, true);
export const IFFT3D = complexOp(3, true);

/** How many frequencies of a real signal are not the conjugates of others. */
function binCount(length: Dim): Dim {
  return length && Math.floor(length / 2) + 1;
}

function spectrumShape(signal: Dims): Dims {
  return signal.with(-1, binCount(signal[signal.length - 1]));
}

function signalShape(input: Operand, lengths: Operand, rank: number): Dims {
  requireMinRank(input, rank);
  requireRank(lengths, 1);
  mergeDim(lengths.shape[0], rank, 'the length of fft_length and the number of axes to transform');
  return [...input.shape.slice(0, -rank), ...(shapeFrom(lengths) ?? freeDims(rank))];
}

function requireAtLeast({ shape }: Operand, needed: Dims): void {
  for (const [axis, size] of shape.entries()) {
    if (size !== null && size < (needed[axis] ?? 0)) {
      throw invalidArgument(`fft_length needs ${needed[axis]} elements along axis ${axis}, but input has ${size}.`);
    }
  }
}

function crop(p: Lowering, x: Node, shape: Dims): Node {
  return p.slice(x, new Array<number>(shape.length).fill(0), shape as Shape);
}

/** The gradient of `crop`. */
function padLike(g: OpBuilder, x: Handle, model: Handle): Handle {
  const missing = g.sub(g.shape(model), g.shape(x));
  return g.op('Pad', [x, g.op('Pack', [g.zerosLike(missing), missing], { axis: 1 })]);
}

/** What each bin adds to the signal: its conjugate counts too, but for the first bin and, in an even length, the last. */
function binWeights(g: OpBuilder, lengths: Handle, spectrum: Handle): Handle {
  const length = g.op('GatherV2', [lengths, g.sub(g.op('Size', [lengths]), 1), g.size(0)]);
  const bins = g.range(g.dim(spectrum, -1));
  const hasTwin = g.binary('NotEqual', g.binary('FloorMod', g.mul(bins, 2), length), 0);
  const count = g.op('Prod', [lengths, g.size(0)]);
  return g.div(g.add(g.cast(hasTwin, spectrum.dtype), 1), g.cast(count, spectrum.dtype));
}

const realAttrs = { Treal: attr.type(PARTS, 'float32'), Tcomplex: attr.type(COMPLEX, 'complex64') };

function realOp(rank: number): OpDef {
  return defineOp(`RFFT${suffix(rank)}`, {
    inputs: { input: 'Treal', fft_length: 'int32' },
    outputs: { output: 'Tcomplex' },
    attrs: realAttrs,
    completeAttrs(attrs) {
      attrs.Tcomplex ??= complexDType(attrs.Treal);
    },
    shapes({ input, fft_length }, { Treal, Tcomplex }) {
      requireSamePrecision(Treal, Tcomplex);
      const signal = signalShape(input, fft_length, rank);
      requireAtLeast(input, signal);
      return [spectrumShape(signal)];
    },
    lower(p, { input, fft_length }, { Tcomplex }, [shape]) {
      const signal = crop(p, input, [...shape.slice(0, -rank), ...p.ints(fft_length)]);
      const rows = p.fft(p.cast(signal, Tcomplex), shape.length - 1, false);
      return [transform(p, crop(p, rows, shape), lastAxes(input, rank).slice(0, -1), false)];
    },
    gradient(g, { inputs: { input, fft_length }, dy }) {
      const unweighted = g.div(dy, binWeights(g, fft_length, dy));
      return { input: padLike(g, g.op(`IRFFT${suffix(rank)}`, [unweighted, fft_length]), input) };
    },
  });
}

function inverseRealOp(rank: number): OpDef {
  return defineOp(`IRFFT${suffix(rank)}`, {
    inputs: { input: 'Tcomplex', fft_length: 'int32' },
    outputs: { output: 'Treal' },
    attrs: realAttrs,
    completeAttrs(attrs) {
      attrs.Treal ??= attrs.Tcomplex && realDType(attrs.Tcomplex);
    },
    shapes({ input, fft_length }, { Treal, Tcomplex }) {
      requireSamePrecision(Treal, Tcomplex);
      const signal = signalShape(input, fft_length, rank);
      requireAtLeast(input, spectrumShape(signal));
      return [signal];
    },
    lower(p, { input }, { Treal }, [shape]) {
      if (elementCount(shape) === 0) return [p.zeros(shape, Treal)];
      const last = shape.length - 1;
      const bins = transform(p, crop(p, input, spectrumShape(shape)), lastAxes(input, rank).slice(0, -1), true);
      const twins = p.conj(p.reverse(p.sliceAxis(bins, last, 1, shape[last] - bins.shape[last]), [last]));
      return [p.real(p.fft(p.concat([bins, twins], last), last, true))];
    },
    gradient(g, { inputs: { input, fft_length }, dy }) {
      const spectrum = g.op(`RFFT${suffix(rank)}`, [dy, fft_length]);
      return { input: padLike(g, g.mul(spectrum, binWeights(g, fft_length, spectrum)), input) };
    },
  });
}

export const RFFT = realOp(1);
export const RFFT2D = realOp(2);
export const RFFT3D = realOp(3);
export const IRFFT = inverseRealOp(1);
export const IRFFT2D = inverseRealOp(2);
export const IRFFT3D = inverseRealOp(3);
