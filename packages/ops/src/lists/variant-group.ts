import type { Shape } from '@haft/core';
import { invalidArgument, RefCounted, unrefAll } from '@haft/core/internal';
import type { Host } from '../define/host.js';
import type { Handle } from '../define/op-def.js';
import { mergeDim } from '../define/shapes.js';
import { buildOps, type OpBuilder } from '../gradients/op-builder.js';
import { TensorList } from './tensor-list.js';
import type { Element } from './trie.js';

/**
 * A `variant` that holds a few tensors. As a scalar it is an optional, which is empty or holds its components. As a
 * vector it is a batch of lists.
 */
export class VariantGroup extends RefCounted {
  private constructor(readonly members: readonly Element[]) {
    super();
  }

  /** A handle for the tensors that `build` gives. */
  static make(host: Host, shape: Shape, build: (g: OpBuilder) => readonly Handle[]): Element {
    const group = new VariantGroup(buildOps(host.context, build) as Element[]);
    return host.wrap('variant', group, undefined, shape);
  }

  /** Only lent. */
  static membersOf(handle: Element, what: 'an optional' | 'a vector of lists'): readonly Element[] {
    const rank = what === 'an optional' ? 0 : 1;
    if (handle.payload instanceof VariantGroup && handle.numDims === rank) return handle.payload.members;
    throw invalidArgument(`the variant is not ${what}.`);
  }

  protected override destroy(): void {
    unrefAll(this.members);
  }
}

/** The gradient of a variant that nothing depends on. */
export function zerosLikeVariant(host: Host, x: Element): Element {
  const { payload } = x;
  if (!(payload instanceof VariantGroup)) return TensorList.of(x).zerosLike(host).wrap(host);
  return VariantGroup.make(host, x.shape, (g) => payload.members.map((member) => g.zerosLike(member)));
}

/** How the gradients of a variant add up. */
export function sumVariants(host: Host, terms: readonly Element[]): Element {
  const [first] = terms;
  if (!(first.payload instanceof VariantGroup)) return TensorList.sum(host, terms).wrap(host);
  const groups = terms.map((term) =>
    VariantGroup.membersOf(term, first.numDims === 0 ? 'an optional' : 'a vector of lists'),
  );
  for (const members of groups) mergeDim(members.length, groups[0].length, 'the numbers of components');
  const column = (index: number): Element[] => groups.map((members) => members[index]);
  return VariantGroup.make(host, first.shape, (g) => groups[0].map((_, index) => g.op('AddN', column(index))));
}
