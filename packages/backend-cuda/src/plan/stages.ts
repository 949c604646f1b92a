// Undoes a schedule's memory plan, so that each value is written once. Stages can then be fused further, and ask for
// scratch memory, before memory is planned again.

import type { Node } from '@haft/compiler';
import type { Region, Schedule, Slot } from '@haft/compiler/internal';
import { dense, type Loop, registerType } from '../kernels/loop.js';
import type { Span, Value } from './types.js';

export interface LoopStage extends Loop {
  readonly kind: 'loop';
}

export interface PrimitiveStage {
  readonly kind: 'primitive';
  readonly node: Node;
  readonly operands: readonly Span[];
  readonly result: Span;
}

export type Stage = LoopStage | PrimitiveStage;

class Values {
  readonly #latest = new Map<string, Value>();

  read(slot: Slot): Value {
    return (slot.byteLength > 0 && this.#latest.get(Values.#keyOf(slot))) || this.write(slot);
  }

  write(slot: Slot): Value {
    const { location, byteLength } = slot;
    const value = location.space === 'arena' ? { byteLength } : { byteLength, home: location };
    if (byteLength > 0) this.#latest.set(Values.#keyOf(slot), value);
    return value;
  }

  static #keyOf({ location }: Slot): string {
    return `${location.space} ${location.space === 'arena' ? location.offset : location.index}`;
  }
}

/** An epilogue's first load is the `product`. */
function loopOf({ shape, steps, ...region }: Region, values: Values, product?: Value): LoopStage {
  const loads = region.loads.map(({ slot, dtype, offset, strides }, index) => {
    const value = (index === 0 && product) || values.read(slot);
    return { value, dtype, offset, strides };
  });
  const stores = region.stores.map(({ slot, register }) => {
    const span = { value: values.write(slot), dtype: registerType({ loads, steps }, register) };
    return { ...dense(span, shape), register };
  });
  return { kind: 'loop', shape, loads, steps, stores };
}

export function stagesOf({ kernels }: Schedule): Stage[] {
  const values = new Values();
  return kernels.flatMap((kernel): Stage[] => {
    if (kernel.kind === 'region') return [loopOf(kernel.region, values)];
    const { node, epilogue } = kernel;
    const operands = kernel.operands.map((slot, i) => ({ value: values.read(slot), dtype: node.operands[i].dtype }));
    const value = epilogue ? { byteLength: kernel.result.byteLength } : values.write(kernel.result);
    const stage: Stage = { kind: 'primitive', node, operands, result: { value, dtype: node.dtype } };
    return epilogue ? [stage, loopOf(epilogue, values, value)] : [stage];
  });
}

export function readsOf(stage: Stage): readonly Span[] {
  return stage.kind === 'loop' ? stage.loads : stage.operands;
}

export function writesOf(stage: Stage): readonly Span[] {
  return stage.kind === 'loop' ? stage.stores : [stage.result];
}
