import type { Handle } from '../define/op-def.js';
import type { OpBuilder } from './op-builder.js';

/** The shape of `values`, holding the position of each element. */
export function positionsIn(g: OpBuilder, values: Handle): Handle {
  return g.reshapeLike(g.range(g.extent(values)), values);
}

/**
 * The gradient of an op that only moves elements. `sources` is what the op makes of `positionsIn(values)`: it tells
 * where each element of the output came from, or is negative for one that came from elsewhere.
 */
export function movedBack(g: OpBuilder, dy: Handle, sources: Handle, values: Handle): Handle {
  return g.reshapeLike(g.op('UnsortedSegmentSum', [dy, sources, g.size(g.extent(values))]), values);
}
