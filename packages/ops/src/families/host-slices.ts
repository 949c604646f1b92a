// Moving the slices of a tensor on the host, for ops whose output shape depends on data.

import type { HostTensor } from '@haft/core';
import { allocateHost, elementCount } from '@haft/core/internal';

/** The slices of `x` at `positions` along an axis. */
export function takeSlices(x: HostTensor, positions: readonly number[], axis = 0): HostTensor {
  const result = allocateHost({ dtype: x.dtype, shape: x.shape.with(axis, positions.length) });
  if (result.data.length === 0) return result;
  const outer = elementCount(x.shape.slice(0, axis));
  const size = x.shape[axis];
  const width = x.data.length / (outer * size);
  let next = 0;
  for (let block = 0; block < outer; block++) {
    for (const position of positions) {
      const start = (block * size + position) * width;
      for (let i = 0; i < width; i++) result.data[next++] = x.data[start + i];
    }
  }
  return result;
}
