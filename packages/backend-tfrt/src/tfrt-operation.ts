import { DeviceOperation } from '@haft/backend-eager/internal';
import type { AbstractFunction, AbstractOperation, ImmediateExecutionTensorHandle } from '@haft/core';
import type { OpDef } from '@haft/ops/internal';
import { submitCall, submitOp } from './submit.js';
import type { TfrtContext } from './tfrt-context.js';
import type { TfrtTensorHandle } from './tfrt-handle.js';

/** `execute` throws for what is wrong with dtypes, attributes and known shapes. Other failures poison the outputs. */
export class TfrtOperation extends DeviceOperation<TfrtContext> {
  static override classof(operation: AbstractOperation): operation is TfrtOperation {
    return operation.kind === 'kTfrt';
  }

  readonly kind = 'kTfrt';

  /** @internal */
  protected runOp(def: OpDef, inputs: readonly ImmediateExecutionTensorHandle[]): TfrtTensorHandle[] {
    return submitOp(this.context, def, this.attrs, inputs);
  }

  /** @internal */
  protected runFunction(fn: AbstractFunction, args: readonly ImmediateExecutionTensorHandle[]): TfrtTensorHandle[] {
    return submitCall(this.context, fn, args);
  }
}
