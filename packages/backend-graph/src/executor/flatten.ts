import { type AbstractFunction, cast, type HostTensor } from '@haft/core';
import { PartitionedCall, StatefulPartitionedCall } from '@haft/ops/internal';
import { constantOf, type RecordedHandle } from '../graph.js';
import { RecordedFunction } from '../recorded-function.js';
import type { Step } from './runtime.js';

/** A function as one list of steps. Its arguments are in the first slots. */
export interface FlatFunction {
  readonly steps: readonly Step[];
  readonly constants: ReadonlyMap<number, HostTensor>;
  readonly results: readonly number[];
  /** For each slot, the position of the last step that reads it: infinite for a result, and -1 if none does. */
  readonly lastUse: readonly number[];
}

/** Inlines calls, so that fusion sees across them. */
export function flatten(root: RecordedFunction): FlatFunction {
  const steps: Step[] = [];
  const constants = new Map<number, HostTensor>();
  const lastUse: number[] = [];
  const newSlot = (): number => lastUse.push(-1) - 1;

  function inline(fn: RecordedFunction, args: readonly number[]): number[] {
    const slots = new Map(fn.parameters.map((parameter, index) => [parameter, args[index]]));
    const slotOf = (handle: RecordedHandle): number => slots.get(handle) as number;
    for (const node of fn.nodes) {
      const { op } = node;
      const inputs = node.inputs.map(slotOf);
      const isCall = op.def === StatefulPartitionedCall || op.def === PartitionedCall;
      const outputs = isCall
        ? inline(cast(op.attrs.f as AbstractFunction, RecordedFunction), inputs)
        : node.outputs.map(newSlot);
      const constant = constantOf(op);
      if (constant !== undefined) {
        constants.set(outputs[0], constant);
      } else if (!isCall) {
        for (const slot of inputs) lastUse[slot] = steps.length;
        steps.push({ op, inputs, outputs });
      }
      for (const [index, output] of node.outputs.entries()) slots.set(output, outputs[index]);
    }
    return fn.results.map(slotOf);
  }

  const results = inline(root, root.parameters.map(newSlot));
  for (const slot of results) lastUse[slot] = Infinity;
  return { steps, constants, results, lastUse };
}
