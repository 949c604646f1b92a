// Pooling and its gradients. Padding never wins a maximum, and never counts in an average.

import type { Attrs, Dims, PartialShape } from '@haft/core';
import {
  type AttrSpecs,
  allInts,
  attr,
  defineOp,
  FLOATS,
  freeDims,
  type Handle,
  type Lowering,
  mergeDims,
  type Node,
  type OpDef,
  type Operand,
  REALS,
  requireRank,
} from '../define/index.js';
import { Pooling } from './pooling.js';
import { sizesOfRank, volumeAttrs, withRank } from './window.js';

interface PoolKind {
  /** The forward op. The others add `Grad` and `GradGrad` to its name. */
  readonly name: string;
  /** These take `ksize` and `strides` as inputs rather than attributes, and their names end in `V2`. */
  readonly isV2?: boolean;
  readonly rank: number;
  readonly attrs: AttrSpecs;
}

type ByName<T> = Readonly<Record<string, T>>;

function opName({ name, isV2 }: PoolKind, suffix = ''): string {
  return name + suffix + (isV2 ? 'V2' : '');
}

function windowInputs({ isV2 }: PoolKind): ByName<string> {
  return isV2 ? { ksize: 'int32', strides: 'int32' } : {};
}

function windowHandles({ isV2 }: PoolKind, { ksize, strides }: ByName<Handle>): Handle[] {
  return isV2 ? [ksize, strides] : [];
}

function pooledDims(kind: PoolKind, image: Dims, inputs: ByName<Operand<PartialShape>>, attrs: ByName<unknown>): Dims {
  if (!kind.isV2) return new Pooling(kind.rank, image, attrs).output;
  const [ksize, strides] = [inputs.ksize, inputs.strides].map((operand) => {
    requireRank(operand, 1);
    return allInts(operand);
  });
  return ksize && strides ? new Pooling(kind.rank, image, { ...attrs, ksize, strides }).output : freeDims(kind.rank);
}

function poolingOf(p: Lowering, kind: PoolKind, image: Node, inputs: ByName<Node>, attrs: ByName<unknown>): Pooling {
  const window = kind.isV2 ? { ksize: p.ints(inputs.ksize), strides: p.ints(inputs.strides) } : {};
  return new Pooling(kind.rank, image.shape, { ...attrs, ...window });
}

function requireShape(kind: PoolKind, operand: Operand<PartialShape>, expected: Dims): void {
  mergeDims(withRank(operand, kind.rank), expected, `the shape of ${operand.name} and the one that pooling implies`);
}

function maxPoolOp(kind: PoolKind): OpDef {
  return defineOp<ByName<string>, AttrSpecs>(opName(kind), {
    inputs: { input: 'T', ...windowInputs(kind) },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes: (inputs, attrs) => [pooledDims(kind, withRank(inputs.input, kind.rank), inputs, attrs)],
    lower: (p, inputs, attrs, [shape]) => [
      poolingOf(p, kind, inputs.input, inputs, attrs).lower(p, 'maxPool', [inputs.input], shape),
    ],
    gradient: (g, { inputs, attrs, y, dy }) => ({
      input: g.op(opName(kind, 'Grad'), [inputs.input, y, dy, ...windowHandles(kind, inputs)], attrs as Attrs),
    }),
  });
}

/** `Grad` spreads values from the windows to their maxima, and `GradGrad`, its transpose, collects them from there. */
function maxPoolGradientOp(kind: PoolKind, suffix: 'Grad' | 'GradGrad', imageType: 'T' | 'TInput' = 'T'): OpDef {
  const spreads = suffix === 'Grad';
  const type = attr.type(kind.attrs.T.dtypes, spreads ? 'float32' : undefined);
  return defineOp<ByName<string>, AttrSpecs>(opName(kind, suffix), {
    inputs: { orig_input: imageType, orig_output: imageType, grad: 'T', ...windowInputs(kind) },
    outputs: { output: 'T' },
    attrs: { ...kind.attrs, T: type, [imageType]: type },
    partialShapes(inputs, attrs) {
      const image = withRank(inputs.orig_input, kind.rank);
      const output = pooledDims(kind, image, inputs, attrs);
      requireShape(kind, inputs.orig_output, output);
      requireShape(kind, inputs.grad, spreads ? output : image);
      return [spreads ? image : output];
    },
    lower(p, inputs, attrs, [shape]) {
      const image = p.cast(inputs.orig_input, inputs.grad.dtype);
      const pooling = poolingOf(p, kind, image, inputs, attrs);
      return [pooling.lower(p, spreads ? 'maxPoolGrad' : 'maxPoolSelect', [image, inputs.grad], shape)];
    },
    gradient(g, { inputs, attrs, dy }) {
      const { orig_input, orig_output } = inputs;
      const operands = [orig_input, orig_output, dy, ...windowHandles(kind, inputs)];
      return {
        orig_input: () => g.zerosLike(orig_input),
        orig_output: () => g.zerosLike(orig_output),
        grad: () => g.op(opName(kind, spreads ? 'GradGrad' : 'Grad'), operands, attrs as Attrs),
      };
    },
  });
}

function avgPoolOp(kind: PoolKind, input: string): OpDef {
  return defineOp(kind.name, {
    inputs: { [input]: 'T' },
    outputs: { output: 'T' },
    attrs: kind.attrs,
    partialShapes: (inputs, attrs) => [new Pooling(kind.rank, withRank(inputs[input], kind.rank), attrs).output],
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
      const image = sizesOfRank(orig_input_shape, kind.rank);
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

const maxV2: PoolKind = {
  ...max,
  isV2: true,
  attrs: { T: max.attrs.T, padding: average.attrs.padding, data_format: planarAttrs.data_format },
};

export const MaxPoolV2 = maxPoolOp(maxV2);
export const MaxPoolGradV2 = maxPoolGradientOp(maxV2, 'Grad');
export const MaxPoolGradGradV2 = maxPoolGradientOp(maxV2, 'GradGrad');

const max3D: PoolKind = {
  name: 'MaxPool3D',
  rank: 5,
  attrs: { T: attr.type(FLOATS), ksize: attr.ints(), ...volumeAttrs },
};

export const MaxPool3D = maxPoolOp(max3D);
export const MaxPool3DGrad = maxPoolGradientOp(max3D, 'Grad', 'TInput');
export const MaxPool3DGradGrad = maxPoolGradientOp(max3D, 'GradGrad');

const average3D: PoolKind = { ...max3D, name: 'AvgPool3D' };

export const AvgPool3D = avgPoolOp(average3D, 'input');
export const AvgPool3DGrad = avgPoolGradientOp(average3D);
