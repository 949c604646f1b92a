// Pooling and its gradients. Padding never wins a maximum, and never counts in an average.

import type { PoolParams } from '@haft/compiler/internal';
import type { Attrs, Dims, PartialShape, Shape } from '@haft/core';
import { formatShape } from '@haft/core/internal';
import {
  type AttrSpecs,
  attr,
  defineOp,
  FLOATS,
  freeDims,
  invalidArgument,
  type Lowering,
  mergeDim,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  REALS,
  requireRank,
  shapeFrom,
} from '../define/index.js';
import { ImageLayout, placeWindow, type WindowAttrs } from './window.js';

type PoolPrimitive = 'maxPool' | 'maxPoolGrad' | 'maxPoolSelect' | 'avgPool' | 'avgPoolGrad';

interface PoolKind {
  /** The forward op. The others add `Grad` and `GradGrad` to its name. */
  readonly name: string;
  readonly rank: number;
  readonly attrs: AttrSpecs;
}

/** A pooling window laid over an image. */
class Pooling {
  /** In the op's own layout. */
  readonly output: Dims;
  readonly #layout: ImageLayout;
  readonly #params: PoolParams;
  /** A window across the channels treats them as a third spatial axis, over a single channel. */
  readonly #spansChannels: boolean;

  constructor(rank: number, image: Dims, given: Readonly<Record<string, unknown>>) {
    const attrs = given as unknown as WindowAttrs & { readonly ksize: readonly number[] };
    const layout = new ImageLayout(rank, attrs.data_format);
    const wholeWindow = layout.perAxis('ksize', attrs.ksize);
    const wholeStrides = layout.perAxis('strides', attrs.strides);
    this.#spansChannels = rank === 4 && (wholeWindow[3] !== 1 || wholeStrides[3] !== 1) && wholeWindow[0] === 1;
    const window = this.#spansChannels ? wholeWindow.slice(1) : layout.spatial('ksize', attrs.ksize);
    const strides = this.#spansChannels ? wholeStrides.slice(1) : layout.spatial('strides', attrs.strides);
    if (wholeStrides[0] !== 1)
      throw invalidArgument(`strides must be 1 for the batch, but is ${formatShape(attrs.strides)}.`);
    const padding = layout.fixedPadding(attrs);
    if (padding?.some((amounts, axis) => Math.max(...amounts) >= window[axis])) {
      throw invalidArgument(
        `the padding ${formatShape(padding.flat())} must be less than the window ${formatShape(window)}.`,
      );
    }
    const sizes = layout.toLast(image);
    const placed = placeWindow(sizes.slice(1, window.length + 1), window, strides, padding && [...padding, [0, 0]]);
    this.#layout = layout;
    this.#params = { window, strides, padBefore: placed.padBefore };
    this.output = layout.fromLast([sizes[0], ...placed.sizes, ...sizes.slice(window.length + 1)]);
  }

  lower(p: Lowering, primitive: PoolPrimitive, images: readonly Node[], shape: Shape): Node {
    const { dtype } = images[0];
    if (shape.includes(0) || images.some((image) => image.shape.includes(0))) return p.zeros(shape, dtype);
    const extended = (sizes: Shape): Shape => (this.#spansChannels ? [...sizes, 1] : sizes);
    const operands = images
      .map((image) => this.#layout.imageToLast(p, image))
      .map((x) => p.reshape(x, extended(x.shape)));
    const sizes = this.#layout.toLast(shape);
    const pooled = p.emit(primitive, this.#params, operands, { dtype, shape: extended(sizes) });
    return this.#layout.imageFromLast(p, p.reshape(pooled, sizes));
  }
}

function imageDims({ rank }: PoolKind, operand: Operand<PartialShape>): Dims {
  requireRank(operand, rank);
  return operand.shape ?? freeDims(rank);
}

function requireShape(kind: PoolKind, operand: Operand<PartialShape>, expected: Dims): void {
  mergeDims(imageDims(kind, operand), expected, `the shape of ${operand.name} and the one that pooling implies`);
}

function maxPoolOp(kind: PoolKind): OpDef {
  return defineOp(kind.name, {
    inputs: { input: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes: ({ input }, attrs) => [new Pooling(kind.rank, imageDims(kind, input), attrs).output],
    lower: (p, { input }, attrs, [shape]) => [
      new Pooling(kind.rank, input.shape, attrs).lower(p, 'maxPool', [input], shape),
    ],
    gradient: (g, { inputs: { input }, attrs, y, dy }) => ({
      input: g.op(`${kind.name}Grad`, [input, y, dy], attrs as Attrs),
    }),
  });
}

/** `Grad` spreads values from the windows to their maxima, and `GradGrad`, its transpose, collects them from there. */
function maxPoolGradientOp(kind: PoolKind, suffix: 'Grad' | 'GradGrad'): OpDef {
  const spreads = suffix === 'Grad';
  return defineOp(kind.name + suffix, {
    inputs: { orig_input: 'T', orig_output: 'T', grad: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes({ orig_input, orig_output, grad }, attrs) {
      const image = imageDims(kind, orig_input);
      const { output } = new Pooling(kind.rank, image, attrs);
      requireShape(kind, orig_output, output);
      requireShape(kind, grad, spreads ? output : image);
      return [spreads ? image : output];
    },
    lower(p, { orig_input, grad }, attrs, [shape]) {
      const pooling = new Pooling(kind.rank, orig_input.shape, attrs);
      return [pooling.lower(p, spreads ? 'maxPoolGrad' : 'maxPoolSelect', [orig_input, grad], shape)];
    },
    gradient: (g, { inputs: { orig_input, orig_output }, attrs, dy }) => ({
      orig_input: () => g.zerosLike(orig_input),
      orig_output: () => g.zerosLike(orig_output),
      grad: () => g.op(kind.name + (spreads ? 'GradGrad' : 'Grad'), [orig_input, orig_output, dy], attrs as Attrs),
    }),
  });
}

function avgPoolOp(kind: PoolKind, input: string): OpDef {
  return defineOp(kind.name, {
    inputs: { [input]: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes: (inputs, attrs) => [new Pooling(kind.rank, imageDims(kind, inputs[input]), attrs).output],
    lower: (p, { [input]: x }, attrs, [shape]) => [
      new Pooling(kind.rank, x.shape, attrs).lower(p, 'avgPool', [x], shape),
    ],
    gradient: (g, { inputs, attrs, dy }) => ({
      [input]: g.op(`${kind.name}Grad`, [g.shape(inputs[input]), dy], attrs as Attrs),
    }),
  });
}

function avgPoolGradientOp(kind: PoolKind): OpDef {
  return defineOp(`${kind.name}Grad`, {
    inputs: { orig_input_shape: 'int32', grad: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes({ orig_input_shape, grad }, attrs) {
      const image = shapeFrom(orig_input_shape) ?? freeDims(kind.rank);
      mergeDim(image.length, kind.rank, 'the length of orig_input_shape and the rank');
      requireShape(kind, grad, new Pooling(kind.rank, image, attrs).output);
      return [image];
    },
    lower: (p, { grad }, attrs, [shape]) => [
      new Pooling(kind.rank, shape, attrs).lower(p, 'avgPoolGrad', [grad], shape),
    ],
    gradient: (g, { attrs, dy }) => ({ grad: g.op(kind.name, [dy], attrs as Attrs) }),
    gradientIgnoresInputs: true,
  });
}

const planarAttrs = { ksize: attr.ints(), strides: attr.ints(), data_format: attr.oneOf(['NHWC', 'NCHW'], 'NHWC') };

const max: PoolKind = {
  name: 'MaxPool',
  rank: 4,
  attrs: {
    T: attr.type(REALS, 'float32'),
    padding: attr.oneOf(['SAME', 'VALID', 'EXPLICIT']),
    explicit_paddings: attr.ints([]),
    ...planarAttrs,
  },
};

export const MaxPool = maxPoolOp(max);
export const MaxPoolGrad = maxPoolGradientOp(max, 'Grad');
export const MaxPoolGradGrad = maxPoolGradientOp(max, 'GradGrad');

const average: PoolKind = {
  name: 'AvgPool',
  rank: 4,
  attrs: { T: attr.type(FLOATS), padding: attr.oneOf(['SAME', 'VALID']), ...planarAttrs },
};

export const AvgPool = avgPoolOp(average, 'value');
export const AvgPoolGrad = avgPoolGradientOp(average);
