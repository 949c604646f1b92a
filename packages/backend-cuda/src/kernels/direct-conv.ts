// Convolution and its transposes by their definitions, for what cuDNN refuses, such as integers.

import type { ConvParams } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { elementCount } from '@haft/core/internal';
import type { PlanBuilder } from '../plan/builder.js';
import type { ConvolutionProblem, Span } from '../plan/types.js';
import { accumulatorOf, addProduct, roundedTotal } from './products.js';
import { type Lines, numbered } from './text.js';
import { Window } from './window.js';

export interface Tensor extends Span {
  readonly shape: Shape;
}

/** The three tensors of a convolution. `primitive` says which of them is computed from the other two. */
export interface ConvolutionWork extends ConvParams {
  readonly primitive: ConvolutionProblem['primitive'];
  readonly image: Tensor;
  readonly filter: Tensor;
  readonly output: Tensor;
}

/** Declares the input position under tap `t` at output position `o`, and skips padding. */
function inputPosition(a: number): string {
  return `
    const Index p${a} = o${a} * stride${a} + t${a} * dilation${a} - pad${a};
    if (p${a} < 0 || p${a} >= in${a}) continue;`;
}

function outputPosition(a: number): string {
  return `
    const Index reach${a} = p${a} + pad${a} - t${a} * dilation${a};
    const Index o${a} = reach${a} / stride${a};
    if (reach${a} < 0 || reach${a} % stride${a} != 0 || o${a} >= out${a}) continue;`;
}

function upTo(name: string, limit: string): string {
  return `for (Index ${name} = 0; ${name} < ${limit}; ${name}++) {`;
}

/** Sums for the thread's element. `i` and `c` are the input and output channel within `group`. */
function sumOf({ primitive, image: { dtype } }: ConvolutionWork, window: Window): Lines {
  const image = `image[(${window.flat('batch', 'p', 'in')} * groups + group) * groupInputs + i]`;
  const filter = `filter[((${window.flat('0', 't', 'taps')} * groupInputs + i) * groups + group) * groupOutputs + c]`;
  const output = `output[(${window.flat('batch', 'o', 'out')} * groups + group) * groupOutputs + c]`;
  const overTaps = (position: (a: number) => string, body: Lines): Lines =>
    window.nest((a) => upTo(`t${a}`, `taps${a}`) + position(a), body);
  if (primitive === 'conv') {
    return [
      'Index batch = thread;',
      'const Index c = take(batch, groupOutputs);',
      'const Index group = take(batch, groups);',
      window.take('batch', 'o', 'out'),
      overTaps(inputPosition, [upTo('i', 'groupInputs'), addProduct(dtype, image, filter), '}']),
    ];
  }
  if (primitive === 'convInputGrad') {
    return [
      'Index batch = thread;',
      'const Index i = take(batch, groupInputs);',
      'const Index group = take(batch, groups);',
      window.take('batch', 'p', 'in'),
      overTaps(outputPosition, [upTo('c', 'groupOutputs'), addProduct(dtype, output, filter), '}']),
    ];
  }
  return [
    'Index rest = thread;',
    'const Index c = take(rest, groupOutputs);',
    'const Index group = take(rest, groups);',
    'const Index i = take(rest, groupInputs);',
    window.take('rest', 't', 'taps'),
    upTo('batch', 'batches'),
    window.nest((a) => upTo(`o${a}`, `out${a}`) + inputPosition(a), addProduct(dtype, image, output)),
    '}',
  ];
}

export function convolveDirectly(plan: PlanBuilder, work: ConvolutionWork): void {
  const { image, filter, output, groups } = work;
  const window = new Window(image.shape, output.shape, { ...work, window: filter.shape.slice(0, -2) });
  const [groupInputs, outputs] = filter.shape.slice(-2);
  const computed = ({ conv: 'output', convInputGrad: 'image', convFilterGrad: 'filter' } as const)[work.primitive];
  const { [computed]: y, ...reads } = { image, filter, output };
  const count = elementCount(y.shape);
  plan.launch({
    family: work.primitive,
    types: { T: accumulatorOf(y.dtype) },
    reads,
    writes: { y },
    sizes: {
      ...{ count, batches: image.shape[0], groups, groupInputs, groupOutputs: outputs / groups },
      ...window.sizes,
      ...numbered('dilation', work.dilations),
    },
    threads: count,
    body: [
      'if (thread >= count) return;',
      'T total = 0;',
      sumOf(work, window),
      `y[thread] = ${roundedTotal(y.dtype)};`,
    ],
  });
}
