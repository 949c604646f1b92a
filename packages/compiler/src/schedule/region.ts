import { denseStrides } from '@haft/core/internal';
import { lookUp } from '../lookup.js';
import type { ElementwisePrimitive } from '../primitives.js';
import type { Node } from '../program.js';
import { shapeFromCuts, stridesOver } from './axes.js';
import type { Access, Group } from './task.js';
import type { Load, Region, Step } from './types.js';

/** Numbers a group's registers. In an epilogue, `product` is loaded first, from where the store will go. */
export function regionOf<S>(group: Group, slotOf: (value: Node) => S, product?: Node): Region<S> {
  const shape = shapeFromCuts(group.cuts, group.count);
  const members = group.members.toReversed();
  const accesses = [...group.loads].sort((a, b) => Number(b.value === product) - Number(a.value === product));
  const loaded = new Map(accesses.map((access, index) => [access, index]));
  const computed = new Map(members.map(({ node }, index) => [node, accesses.length + index]));
  const registerOf = (access: Access): number => loaded.get(access) ?? lookUp(computed, access.value);

  const loads = accesses.map(
    ({ value, dtype, walk }): Load<S> => ({
      slot: slotOf(value === product ? group.stores[0] : value),
      dtype,
      offset: walk?.offset ?? 0,
      strides: walk === undefined ? denseStrides(shape) : stridesOver(shape, walk),
    }),
  );
  const steps = members.map(
    ({ node, operands }): Step => ({
      primitive: node.primitive as ElementwisePrimitive,
      dtype: node.dtype,
      operands: operands.map(registerOf),
    }),
  );
  const stores = group.stores.toReversed().map((node) => ({ slot: slotOf(node), register: lookUp(computed, node) }));
  return { shape, loads, steps, stores };
}
