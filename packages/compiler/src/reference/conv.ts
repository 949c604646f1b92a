// Convolution and its two transposes: the same products of image, filter and output, summed into a different one.

import type { HostTensor, Shape } from '@haft/core';
import type { ConvParams } from '../primitives.js';
import type { NodeOf } from '../program.js';
import { sumProducts } from './products.js';
import { forEachWindow } from './window.js';

/** Where one group's channels start in the image, the filter and the output, for one tap at one output pixel. */
type BlockVisitor = (imageAt: number, filterAt: number, outputAt: number) => void;

interface Convolution {
  readonly groupInputs: number;
  readonly groupOutputs: number;
  /** The filter's stride from one input channel to the next. */
  readonly outputs: number;
  forEachBlock(visit: BlockVisitor): void;
}

function convolution(params: ConvParams, image: Shape, filter: Shape, output: Shape): Convolution {
  const { groups } = params;
  const [groupInputs, outputs] = filter.slice(-2);
  const groupOutputs = outputs / groups;
  const geometry = { ...params, input: image, output, window: filter.slice(0, -2) };
  function forEachBlock(visit: BlockVisitor): void {
    forEachWindow(geometry, (pixel, { count, pixels, taps }) => {
      for (let t = 0; t < count; t++) {
        for (let group = 0; group < groups; group++) {
          const imageAt = (pixels[t] * groups + group) * groupInputs;
          const filterAt = taps[t] * groupInputs * outputs + group * groupOutputs;
          visit(imageAt, filterAt, pixel * outputs + group * groupOutputs);
        }
      }
    });
  }
  return { groupInputs, groupOutputs, outputs, forEachBlock };
}

export function conv(node: NodeOf<'conv'>, [x, filter]: readonly HostTensor[], y: HostTensor): void {
  const { groupInputs, groupOutputs, outputs, forEachBlock } = convolution(node.params, x.shape, filter.shape, y.shape);
  sumProducts(y, x, filter, (addScaledRow) => {
    forEachBlock((imageAt, filterAt, outputAt) => {
      for (let i = 0; i < groupInputs; i++)
        addScaledRow(outputAt, imageAt + i, filterAt + i * outputs, 1, groupOutputs);
    });
  });
}

export function convInputGrad(
  node: NodeOf<'convInputGrad'>,
  [dy, filter]: readonly HostTensor[],
  dx: HostTensor,
): void {
  const { groupInputs, groupOutputs, outputs, forEachBlock } = convolution(
    node.params,
    dx.shape,
    filter.shape,
    dy.shape,
  );
  sumProducts(dx, dy, filter, (addScaledRow) => {
    forEachBlock((imageAt, filterAt, outputAt) => {
      for (let o = 0; o < groupOutputs; o++) addScaledRow(imageAt, outputAt + o, filterAt + o, outputs, groupInputs);
    });
  });
}

export function convFilterGrad(node: NodeOf<'convFilterGrad'>, [x, dy]: readonly HostTensor[], df: HostTensor): void {
  const { groupInputs, groupOutputs, outputs, forEachBlock } = convolution(node.params, x.shape, df.shape, dy.shape);
  sumProducts(df, x, dy, (addScaledRow) => {
    forEachBlock((imageAt, filterAt, outputAt) => {
      for (let i = 0; i < groupInputs; i++)
        addScaledRow(filterAt + i * outputs, imageAt + i, outputAt, 1, groupOutputs);
    });
  });
}
