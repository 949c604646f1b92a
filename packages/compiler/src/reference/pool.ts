import type { HostTensor, Shape } from '@haft/core';
import { isFloat, type NumberArray } from '@haft/core/internal';
import type { PoolParams } from '../primitives.js';
import type { NodeOf } from '../program.js';
import { beats, binaryFunction, identityOf } from './arithmetic.js';
import { type Elements, elementsOf } from './kernel.js';
import { inFloat64 } from './products.js';
import { forEachWindow } from './window.js';

/** Visits each element of `output` whose window is not empty, with the index of the window's first maximum in `image`. */
function forEachMaximum(
  params: PoolParams,
  image: HostTensor,
  output: Shape,
  visit: (index: number, winner: number) => void,
): void {
  const x = elementsOf(image);
  const channels = output[output.length - 1];
  forEachWindow({ ...params, input: image.shape, output }, (pixel, { count, pixels }) => {
    if (count === 0) return;
    for (let channel = 0; channel < channels; channel++) {
      let winner = pixels[0] * channels + channel;
      for (let t = 1; t < count; t++) {
        const candidate = pixels[t] * channels + channel;
        if (beats('max', x[candidate], x[winner])) winner = candidate;
      }
      visit(pixel * channels + channel, winner);
    }
  });
}

function pickAtMaxima(params: PoolParams, x: HostTensor, values: HostTensor, result: HostTensor): void {
  const picked = elementsOf(values);
  const out = elementsOf(result);
  forEachMaximum(params, x, result.shape, (index, winner) => {
    out[index] = picked[winner];
  });
}

export function maxPool(node: NodeOf<'maxPool'>, [x]: readonly HostTensor[], result: HostTensor): void {
  elementsOf(result).fill(identityOf('max', node.dtype));
  pickAtMaxima(node.params, x, x, result);
}

export function maxPoolSelect(
  node: NodeOf<'maxPoolSelect'>,
  [x, values]: readonly HostTensor[],
  result: HostTensor,
): void {
  pickAtMaxima(node.params, x, values, result);
}

export function maxPoolGrad(node: NodeOf<'maxPoolGrad'>, [x, dy]: readonly HostTensor[], dx: HostTensor): void {
  const add = binaryFunction('add', node.dtype);
  const upstream = elementsOf(dy);
  function accumulate(sums: Elements): void {
    forEachMaximum(node.params, x, dy.shape, (index, winner) => {
      sums[winner] = add(sums[winner], upstream[index]);
    });
  }
  if (isFloat(node.dtype)) inFloat64(dx, accumulate);
  else accumulate(elementsOf(dx));
}

export function avgPool(node: NodeOf<'avgPool'>, [image]: readonly HostTensor[], result: HostTensor): void {
  const x = image.data as NumberArray;
  const out = elementsOf(result);
  const channels = node.shape[node.shape.length - 1];
  forEachWindow({ ...node.params, input: image.shape, output: node.shape }, (pixel, { count, pixels }) => {
    for (let channel = 0; channel < channels; channel++) {
      let sum = 0;
      for (let t = 0; t < count; t++) sum += x[pixels[t] * channels + channel];
      out[pixel * channels + channel] = sum / count;
    }
  });
}

export function avgPoolGrad(node: NodeOf<'avgPoolGrad'>, [dy]: readonly HostTensor[], dx: HostTensor): void {
  const upstream = dy.data as NumberArray;
  const channels = node.shape[node.shape.length - 1];
  inFloat64(dx, (sums) => {
    forEachWindow({ ...node.params, input: node.shape, output: dy.shape }, (pixel, { count, pixels }) => {
      for (let channel = 0; channel < channels; channel++) {
        const share = upstream[pixel * channels + channel] / count;
        for (let t = 0; t < count; t++) sums[pixels[t] * channels + channel] += share;
      }
    });
  });
}
