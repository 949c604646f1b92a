// The kGraph kind.

import type {
  AbstractContext,
  AbstractFunction,
  AbstractOperation,
  AbstractTensorHandle,
  TracingContext,
  ValueSpec,
} from '@haft/core';
import type { PartialInts } from '@haft/ops/internal';
import { type GraphNode, RecordedHandle } from './graph.js';
import { RecordedFunction } from './recorded-function.js';
import { RecordedOperation } from './recorded-operation.js';
import { Recorder, type TracingOptions } from './recorder.js';

/** A value in a kGraph trace, which has a type but no elements. */
export class GraphTensorHandle extends RecordedHandle {
  static override classof(handle: AbstractTensorHandle): handle is GraphTensorHandle {
    return handle.kind === 'kGraph';
  }

  readonly kind = 'kGraph';
}

/** A kGraph op. Executing it adds a node to the trace. */
export class GraphOperation extends RecordedOperation<GraphTensorHandle> {
  static override classof(operation: AbstractOperation): operation is GraphOperation {
    return operation.kind === 'kGraph';
  }

  readonly kind = 'kGraph';
}

/** A finished kGraph trace: TensorFlow ops with partial shapes. */
export class GraphFunction extends RecordedFunction {
  static override classof(fn: AbstractFunction): fn is GraphFunction {
    return fn.kind === 'kGraph';
  }

  readonly kind = 'kGraph';

  createTracer(name: string, parent?: TracingContext): GraphContext {
    return new GraphContext(name, { parent, capturesValues: true });
  }
}

/** Traces ops into a `GraphFunction`. */
export class GraphContext extends Recorder<GraphTensorHandle, GraphFunction> {
  static override classof(context: AbstractContext): context is GraphContext {
    return context.kind === 'kGraph';
  }

  readonly kind = 'kGraph';

  createOperation(): GraphOperation {
    return new GraphOperation(this);
  }

  createTracer(name: string, options: TracingOptions): GraphContext {
    return new GraphContext(name, options);
  }

  /** @internal */
  protected newHandle(node: GraphNode | undefined, spec: ValueSpec, knownIntegers?: PartialInts): GraphTensorHandle {
    return new GraphTensorHandle(this, node, spec, knownIntegers);
  }

  /** @internal */
  protected newFunction(
    parameters: readonly RecordedHandle[],
    nodes: readonly GraphNode[],
    results: readonly RecordedHandle[],
  ): GraphFunction {
    return new GraphFunction(this.name, parameters, nodes, results);
  }
}
