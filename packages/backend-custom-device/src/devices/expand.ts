// Takes calls, branches and loops apart, for a device that has to see the ops inside them.

import { AbstractFunction, type ImmediateExecutionTensorHandle as Handle, type HostTensor } from '@haft/core';
import {
  type BoundOp,
  bind,
  byName,
  findOp,
  type Host,
  inferOutputs,
  type OpDef,
  type Steps,
} from '@haft/ops/internal';
import { withFunctionsResolved } from '../built-operation.js';
import type { CustomOperation } from '../protocol.js';

const CONTROL_OPS = /^(Stateful)?PartitionedCall$|^(Stateless)?(If|Case|While)$/;

/** The op with its functions, if it is a call, a branch or a loop. */
export function asControlOp(operation: CustomOperation): BoundOp | undefined {
  if (findOp(operation.name) !== undefined && !CONTROL_OPS.test(operation.name)) return undefined;
  const { name, attrs } = withFunctionsResolved(operation);
  return bind(findOp(name) as OpDef, operation.inputs, attrs, () => undefined);
}

export function functionsOf({ attrs }: BoundOp): AbstractFunction[] {
  return Object.values(attrs)
    .flat()
    .filter((value) => value instanceof AbstractFunction);
}

export interface Expansion {
  /** Runs a body. Borrows `args`; the results are the caller's. */
  call(fn: AbstractFunction, args: readonly Handle[]): Handle[];
  /** The value of a condition. */
  read(condition: Handle): HostTensor;
}

/** Runs a control op's own logic here. Borrows the inputs; the outputs are the caller's. */
export function expand(op: BoundOp, inputs: readonly Handle[], expansion: Expansion): Handle[] {
  inferOutputs(op, inputs);
  const host: Pick<Host, 'call'> = {
    // biome-ignore lint/correctness/useYield: a body waits for nothing that `expansion` does not wait for itself.
    *call(fn, args): Steps<Handle[]> {
      return expansion.call(fn, args);
    },
  };
  const steps = op.def.run?.(host as Host, byName(op, inputs), op.attrs) as Steps<Handle[]>;
  let state = steps.next();
  while (!state.done) {
    let value: HostTensor;
    try {
      value = expansion.read(state.value as Handle);
    } catch (error) {
      // The op lets go of what it holds as the error passes through it.
      state = steps.throw(error);
      continue;
    }
    state = steps.next(value);
  }
  return state.value;
}
