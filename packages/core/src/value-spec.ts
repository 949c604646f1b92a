import type { ValueSpec } from './function.js';
import { coveringShape } from './shape.js';

/** The type alone, without the handle or anything else that carries it. */
export function specOf({ dtype, shape, content }: ValueSpec): ValueSpec {
  return content ? { dtype, shape, content } : { dtype, shape };
}

/** The most exact type that covers two of one dtype. */
export function coveringSpec(a: ValueSpec, b: ValueSpec): ValueSpec {
  const content = a.content && b.content && coveringSpec(a.content, b.content);
  return { dtype: a.dtype, shape: coveringShape(a.shape, b.shape), content };
}
