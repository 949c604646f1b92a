// Fits convolution to cuDNN, which wants the output channel first in a filter, and the same padding on both sides.

import type { Shape } from '@haft/core';
import { denseStrides, elementCount, isFloat, sameShape } from '@haft/core/internal';
import type { PlanBuilder } from '../plan/builder.js';
import type { ConvolutionProblem, Span } from '../plan/types.js';
import { type ConvolutionWork, convolveDirectly, type Tensor } from './direct-conv.js';
import type { Emitter } from './emitter.js';
import { type Access, dense } from './loop.js';
import { copy, fillWithZeros } from './move.js';

/** cuDNN's descriptors count in 32 bits. */
const MAX_SIZE = 2 ** 31 - 1;

/** The problem for cuDNN, along with how much of the padding must be made of real zeros instead. */
function problemOf(work: ConvolutionWork): { problem: ConvolutionProblem; shifts: number[] } {
  const { primitive, image, filter, output, strides, dilations, padBefore, groups } = work;
  const taps = filter.shape.slice(0, -2);
  const axes = taps.map((count, axis) => {
    const [size, outputs, before] = [image.shape[axis + 1], output.shape[axis + 1], padBefore[axis]];
    const reach = (count - 1) * dilations[axis] + 1;
    const fits = Math.floor((size + 2 * before - reach) / strides[axis]) + 1 === outputs;
    if (fits && before >= 0 && before < reach) return { size, padding: before, shift: 0 };
    return { size: (outputs - 1) * strides[axis] + reach, padding: 0, shift: before };
  });
  const [groupInputs, outputs] = filter.shape.slice(-2);
  const problem = {
    ...{ primitive, dtype: image.dtype, strides, dilations, groups },
    image: [image.shape[0], ...axes.map(({ size }) => size), groupInputs * groups],
    filter: [outputs, ...taps, groupInputs],
    output: output.shape,
    padding: axes.map(({ padding }) => padding),
  };
  return { problem, shifts: axes.map(({ shift }) => shift) };
}

/** Copies what the two images have in common, where a position of `from` is that plus `shifts` in `to`. */
function copyShifted(plan: PlanBuilder, from: Tensor, to: Tensor, shifts: readonly number[]): void {
  const all = [0, ...shifts, 0];
  const starts = all.map((shift) => Math.max(0, -shift));
  const shape = all.map((shift, axis) =>
    Math.max(0, Math.min(from.shape[axis], to.shape[axis] - shift) - starts[axis]),
  );
  const windowOf = (tensor: Tensor, origin: readonly number[]): Access => {
    const strides = denseStrides(tensor.shape);
    return { ...tensor, strides, offset: origin.reduce((sum, start, axis) => sum + start * strides[axis], 0) };
  };
  const shiftedStarts = starts.map((start, axis) => start + all[axis]);
  if (!sameShape(shape, to.shape)) fillWithZeros(plan, to);
  copy(plan, shape, windowOf(from, starts), windowOf(to, shiftedStarts));
}

function transpose(plan: PlanBuilder, [rows, columns]: Shape, from: Span, to: Span): void {
  copy(plan, [columns, rows], { ...from, offset: 0, strides: [1, columns] }, dense(to, [columns, rows]));
}

function convolve(plan: PlanBuilder, work: ConvolutionWork): void {
  const { primitive, image, filter, output } = work;
  const { problem, shifts } = problemOf(work);
  const counts = [image.shape, problem.image, filter.shape, output.shape].map(elementCount);
  const isExpressible = [...counts, ...work.strides, ...work.dilations].every((size) => size > 0 && size <= MAX_SIZE);
  const prepared = isFloat(image.dtype) && isExpressible ? plan.target.prepareConvolution(problem) : undefined;
  if (prepared === undefined) {
    convolveDirectly(plan, work);
    return;
  }

  const isStaged = !sameShape(problem.image, image.shape) || shifts.some((shift) => shift !== 0);
  const staged = isStaged ? { ...plan.scratch(image.dtype, counts[1]), shape: problem.image } : image;
  const reordered = plan.scratch(filter.dtype, counts[2]);
  const filterMatrix = [counts[2] / problem.filter[0], problem.filter[0]];
  if (isStaged && primitive !== 'convInputGrad') copyShifted(plan, image, staged, shifts);
  if (primitive !== 'convFilterGrad') transpose(plan, filterMatrix, filter, reordered);
  const workspace = plan.scratch('uint8', prepared.workspaceBytes);
  plan.add({ kind: 'convolution', id: prepared.id, pointers: [staged, reordered, output, workspace] });
  if (primitive === 'convFilterGrad') transpose(plan, filterMatrix.toReversed(), reordered, filter);
  const back = shifts.map((shift) => -shift);
  if (isStaged && primitive === 'convInputGrad') copyShifted(plan, staged, image, back);
}

export const convolution: Emitter<ConvolutionProblem['primitive']> = (plan, node, operands, result) => {
  const { primitive, params } = node;
  const [a, b] = operands.map((span, index) => ({ ...span, shape: node.operands[index].shape }));
  const y = { ...result, shape: node.shape };
  const [image, filter, output] = { conv: [a, b, y], convInputGrad: [y, b, a], convFilterGrad: [a, y, b] }[primitive];
  convolve(plan, { ...params, primitive, image, filter, output });
};
