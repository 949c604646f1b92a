// Elementwise work between strided accesses: fused regions, and every copy.

import { denseLayout, type Layout, type Step } from '@haft/compiler/internal';
import type { DType, Shape } from '@haft/core';
import type { Span } from '../plan/types.js';
import { cType, expression } from './scalar.js';

export interface Access extends Span, Layout {
  readonly offset: number;
}

export interface LoopStore extends Access {
  readonly register: number;
}

/** As the scheduler's `Region`, over values, and with a layout on each store. */
export interface Loop {
  readonly shape: Shape;
  readonly loads: readonly Access[];
  readonly steps: readonly Step[];
  readonly stores: readonly LoopStore[];
}

export function dense(span: Span, shape: Shape): Access {
  return { ...span, ...denseLayout(shape) };
}

/** The loop over another shape, with each access changed to match. */
export function remap(loop: Loop, shape: Shape, change: (access: Access) => Partial<Access>): Loop {
  return {
    shape,
    loads: loop.loads.map((load) => ({ ...load, ...change(load) })),
    steps: loop.steps,
    stores: loop.stores.map((store) => ({ ...store, ...change(store) })),
  };
}

/** The same loop in the fewest axes, but at least one. */
export function mergeAxes(loop: Loop): Loop {
  const accesses = [...loop.loads, ...loop.stores];
  const sizes: number[] = [];
  const axes: number[] = [];
  for (const [axis, size] of loop.shape.entries()) {
    if (size === 1) continue;
    const previous = axes.at(-1);
    if (previous !== undefined && accesses.every(({ strides }) => strides[previous] === strides[axis] * size)) {
      sizes[sizes.length - 1] *= size;
      axes[axes.length - 1] = axis;
    } else {
      sizes.push(size);
      axes.push(axis);
    }
  }
  if (axes.length === 0) return remap(loop, [1], () => ({ strides: [1] }));
  return remap(loop, sizes, ({ strides }) => ({ strides: axes.map((axis) => strides[axis]) }));
}

export function registerType({ loads, steps }: Pick<Loop, 'loads' | 'steps'>, register: number): DType {
  return register < loads.length ? loads[register].dtype : steps[register - loads.length].dtype;
}

/** Declares `r0`, `r1` and so on: first the loads, from the expressions `loaded`, and then the steps. */
export function registerLines(loop: Loop, loaded: readonly string[]): string[] {
  const computed = loop.steps.map(({ primitive, dtype, operands }) => {
    const names = operands.map((register) => `r${register}`);
    return expression(primitive, dtype, names, registerType(loop, operands[0]));
  });
  return [...loaded, ...computed].map(
    (value, register) => `const ${cType(registerType(loop, register))} r${register} = ${value};`,
  );
}

/** Declares `i0`, `i1` and so on: the coordinates of `flat` in a shape whose sizes are `size1`, `size2` and so on. */
export function coordinateLines(flat: string, rank: number): string[] {
  const lines = [`Index i0 = ${flat};`];
  for (let axis = rank - 1; axis > 0; axis--) lines.push(`const Index i${axis} = take(i0, size${axis});`);
  return lines;
}

/** The parameters that `coordinateLines` reads. */
export function sizeParameters(shape: Shape): Record<string, number> {
  return Object.fromEntries(shape.slice(1).map((size, axis) => [`size${axis + 1}`, size]));
}

/** The position at those coordinates, under the strides `${name}_0`, `${name}_1` and so on. */
export function stridedPosition(name: string, rank: number): string {
  return Array.from({ length: rank }, (_, axis) => `i${axis} * ${name}_${axis}`).join(' + ');
}
