// The kMlir kind.

import {
  type GraphNode,
  RecordedFunction,
  RecordedHandle,
  RecordedOperation,
  Recorder,
  type TracingOptions,
} from '@haft/backend-graph/internal';
import type {
  AbstractContext,
  AbstractFunction,
  AbstractOperation,
  AbstractTensorHandle,
  TracingContext,
  ValueSpec,
} from '@haft/core';
import type { PartialInts } from '@haft/ops/internal';

/** A value in a kMlir trace, which has a type but no elements. */
export class MlirTensorHandle extends RecordedHandle {
  static override classof(handle: AbstractTensorHandle): handle is MlirTensorHandle {
    return handle.kind === 'kMlir';
  }

  readonly kind = 'kMlir';
}

/** A kMlir op. Executing it adds a node to the trace. */
export class MlirOperation extends RecordedOperation<MlirTensorHandle> {
  static override classof(operation: AbstractOperation): operation is MlirOperation {
    return operation.kind === 'kMlir';
  }

  readonly kind = 'kMlir';
}

/** A finished kMlir trace, which `toStableHlo` translates. */
export class MlirFunction extends RecordedFunction {
  static override classof(fn: AbstractFunction): fn is MlirFunction {
    return fn.kind === 'kMlir';
  }

  readonly kind = 'kMlir';

  createTracer(name: string, parent?: TracingContext): MlirContext {
    return new MlirContext(name, { parent, capturesValues: true });
  }
}

/** Traces ops into an `MlirFunction`. */
export class MlirContext extends Recorder<MlirTensorHandle, MlirFunction> {
  static override classof(context: AbstractContext): context is MlirContext {
    return context.kind === 'kMlir';
  }

  readonly kind = 'kMlir';

  createOperation(): MlirOperation {
    return new MlirOperation(this);
  }

  createTracer(name: string, options: TracingOptions): MlirContext {
    return new MlirContext(name, options);
  }

  /** @internal */
  protected newHandle(node: GraphNode | undefined, spec: ValueSpec, knownIntegers?: PartialInts): MlirTensorHandle {
    return new MlirTensorHandle(this, node, spec, knownIntegers);
  }

  /** @internal */
  protected newFunction(
    parameters: readonly RecordedHandle[],
    nodes: readonly GraphNode[],
    results: readonly RecordedHandle[],
  ): MlirFunction {
    return new MlirFunction(this.name, parameters, nodes, results);
  }
}
