import { runBlocking } from '@haft/backend-graph/internal';
import type { AbstractFunction, AbstractOperation, ImmediateExecutionTensorHandle } from '@haft/core';
import { waitForTurn } from '@haft/core/internal';
import { checkArguments, type OpDef } from '@haft/ops/internal';
import { DeviceOperation } from './device-operation.js';
import type { EagerContext } from './eager-context.js';
import type { EagerTensorHandle } from './eager-handle.js';

/** Waits for whatever async contexts still have to do to the inputs. */
function computedInputs(inputs: readonly ImmediateExecutionTensorHandle[]): readonly EagerTensorHandle[] {
  let areEager = true;
  for (let i = 0; i < inputs.length; i++) {
    const input = inputs[i];
    if (input.dtype === 'resource') waitForTurn(input.payload);
    if (input.kind !== 'kEager') areEager = false;
  }
  return (areEager ? inputs : inputs.map((input) => input.computed())) as readonly EagerTensorHandle[];
}

/** A kEager op, which has run by the time `execute` returns. */
export class EagerOperation extends DeviceOperation<EagerContext> {
  static override classof(operation: AbstractOperation): operation is EagerOperation {
    return operation.kind === 'kEager';
  }

  readonly kind = 'kEager';

  /** @internal */
  protected runOp(def: OpDef, inputs: readonly ImmediateExecutionTensorHandle[]): EagerTensorHandle[] {
    return this.context.engine.ops.run(def, this.attrs, computedInputs(inputs));
  }

  /** @internal */
  protected runFunction(fn: AbstractFunction, args: readonly ImmediateExecutionTensorHandle[]): EagerTensorHandle[] {
    const computed = computedInputs(args);
    checkArguments(fn, computed);
    return runBlocking(this.context.engine.call(fn, computed));
  }
}
