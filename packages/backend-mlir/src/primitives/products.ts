import type { Shape, TensorType } from '@haft/core';
import type { Value } from '../text/block.js';
import { type Hlo, upTo } from '../text/hlo.js';
import { arrayText } from '../text/syntax.js';
import { paddingText } from './reduce.js';
import type { Translations } from './translation.js';

/** Without this, accelerators round float32 operands to fewer bits. */
const FULL_PRECISION = { precision_config: '[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]' };

export function matmul(h: Hlo, a: Value, b: Value, transposeA = false, transposeB = false): Value {
  const [innerA, innerB] = [transposeA ? 1 : 2, transposeB ? 2 : 1];
  const shape = [a.shape[0], a.shape[3 - innerA], b.shape[3 - innerB]];
  const batching = 'lhs_batching_dimensions = [0], rhs_batching_dimensions = [0]';
  const contracting = `lhs_contracting_dimensions = [${innerA}], rhs_contracting_dimensions = [${innerB}]`;
  const attributes = { dot_dimension_numbers: `#stablehlo.dot<${batching}, ${contracting}>`, ...FULL_PRECISION };
  return h.op('dot_general', [a, b], { dtype: a.dtype, shape }, attributes);
}

interface Convolution {
  /** The axes of the image, the kernel and the result, with `*` for the spatial ones. */
  readonly axes: readonly [string, string, string];
  readonly strides?: readonly number[];
  readonly imageDilations?: readonly number[];
  readonly kernelDilations: readonly number[];
  readonly padBefore: readonly number[];
  readonly featureGroups?: number;
  readonly batchGroups?: number;
}

/** The padding after the image is whatever makes the result's shape come out. It may be negative. */
function convolve(h: Hlo, image: Value, kernel: Value, result: TensorType, conv: Convolution): Value {
  const { axes, kernelDilations, padBefore, featureGroups = 1, batchGroups = 1 } = conv;
  const ones = padBefore.map(() => 1);
  const { strides = ones, imageDilations = ones } = conv;
  const span = (shape: Shape, operand: number, steps: readonly number[], axis: number): number =>
    (shape[axes[operand].indexOf('*') + axis] - 1) * steps[axis];
  const padding = padBefore.map((before, axis) => {
    const needed = span(result.shape, 2, strides, axis) + span(kernel.shape, 1, kernelDilations, axis);
    return [before, needed - span(image.shape, 0, imageDilations, axis) - before];
  });
  const spelt = axes.map(
    (letters) => `[${[...letters].flatMap((each) => (each === '*' ? upTo(ones.length).join(', ') : each)).join(', ')}]`,
  );
  return h.op('convolution', [image, kernel], result, {
    dimension_numbers: `#stablehlo.conv<${spelt[0]}x${spelt[1]}->${spelt[2]}>`,
    window_strides: arrayText(strides),
    padding: paddingText(padding),
    lhs_dilation: arrayText(imageDilations),
    rhs_dilation: arrayText(kernelDilations),
    feature_group_count: `${featureGroups} : i64`,
    batch_group_count: `${batchGroups} : i64`,
    ...FULL_PRECISION,
  });
}

/** `[…taps, in / groups, out] -> […reversed taps, in, out / groups]`. */
function transposedFilter(h: Hlo, filter: Value, groups: number): Value {
  const taps = filter.shape.slice(0, -2);
  const [inputs, outputs] = filter.shape.slice(-2);
  const reversed = h.reverse(filter, upTo(taps.length));
  if (groups === 1) return reversed;
  const split = h.reshape(reversed, [...taps, inputs, groups, outputs / groups]);
  const order = [...upTo(taps.length), taps.length + 1, taps.length, taps.length + 2];
  return h.reshape(h.transpose(split, order), [...taps, groups * inputs, outputs / groups]);
}

export const PRODUCTS: Translations<'matmul' | 'conv' | 'convInputGrad' | 'convFilterGrad' | 'fft'> = {
  matmul: (h, [a, b], { params }) => matmul(h, a, b, params.transposeA, params.transposeB),

  conv(h, [x, filter], node) {
    const { strides, dilations, padBefore, groups } = node.params;
    const axes = ['b*f', '*io', 'b*f'] as const;
    return convolve(h, x, filter, node, {
      axes,
      strides,
      kernelDilations: dilations,
      padBefore,
      featureGroups: groups,
    });
  },

  convInputGrad(h, [dy, filter], node) {
    const { strides, dilations, padBefore, groups } = node.params;
    return convolve(h, dy, transposedFilter(h, filter, groups), node, {
      axes: ['b*f', '*oi', 'b*f'],
      imageDilations: strides,
      kernelDilations: dilations,
      padBefore: padBefore.map((before, axis) => (filter.shape[axis] - 1) * dilations[axis] - before),
      featureGroups: groups,
    });
  },

  // The gradient is the kernel, and the sum over the batch is the one over its input features.
  convFilterGrad(h, [x, dy], node) {
    const { strides, dilations, padBefore, groups } = node.params;
    const axes = ['f*b', 'i*o', '*bf'] as const;
    return convolve(h, x, dy, node, {
      axes,
      strides: dilations,
      kernelDilations: strides,
      padBefore,
      batchGroups: groups,
    });
  },

  fft(h, [x], { params }) {
    const kind = `#stablehlo<fft_type ${params.inverse ? 'IFFT' : 'FFT'}>`;
    return h.op('fft', [x], x, { fft_type: kind, fft_length: arrayText([x.shape[1]]) });
  },
};
