import type { Node } from '@haft/compiler';
import { elementCount, numbersOf } from '@haft/core/internal';
import { type ModuleLowering, Region } from './module-lowering.js';
import { conform, cover, formOf, isSame, List, type Lowered, leavesOf, mapLeaves } from './values.js';

/** Lowers one of an op's functions, here and now. */
export type Callee = (args: readonly Lowered[]) => Lowered[];

/** A scalar is true unless it is zero. Any other tensor is true unless it has no elements. */
export function truthOf(p: ModuleLowering, x: Node): Node {
  if (x.shape.length > 0) return p.scalar(Number(elementCount(x.shape) > 0), 'bool');
  return x.dtype === 'bool' ? x : p.notEqual(p.widen(x), 0);
}

/** The variables' values follow an op's own. This takes them off, and makes them the current ones. */
export function restoreState(p: ModuleLowering, values: readonly Lowered[]): Lowered[] {
  const count = values.length - p.state.length;
  p.state = values.slice(count) as Node[];
  return values.slice(0, count);
}

/** `selector` is a bool for `if`, whose first branch is the true one, and an index for `case`. */
export function lowerBranches(
  p: ModuleLowering,
  op: 'if' | 'case',
  selector: Node,
  branches: readonly Callee[],
  args: readonly Lowered[],
): Lowered[] {
  const known = p.fixedValue(selector);
  if (known !== undefined) {
    const [value] = numbersOf(known);
    return (branches[op === 'if' ? 1 - value : value] ?? branches[branches.length - 1])(args);
  }

  const regions = branches.map(() => new Region());
  const outcomes = branches.map((branch, index) => p.within(regions[index], () => [...branch(args), ...p.state]));
  const merged = outcomes[0].map((first, position) => {
    const candidates = outcomes.map((outcome) => outcome[position]);
    if (candidates.length > 1 && candidates.every((each) => each === first)) return { shared: first };
    const isFixed =
      !(first instanceof List) && candidates.length > 1 && candidates.every((each) => isSame(p, first, each));
    if (isFixed) return { shared: p.constant(p.value(first)) };
    const form = candidates.map(formOf).reduce((a, b) => cover(a, b, 'the results of the branches'));
    return { varying: candidates.map((each, index) => p.within(regions[index], () => conform(p, each, form))) };
  });
  for (const [index, region] of regions.entries()) {
    region.results = merged.flatMap(({ varying }) => leavesOf(varying?.[index]));
  }
  const results = p.control(op, [selector], regions);
  const values = merged.map(({ shared, varying }) => shared ?? mapLeaves(varying[0], () => results.shift() as Node));
  return restoreState(p, values);
}
