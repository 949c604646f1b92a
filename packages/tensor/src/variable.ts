import { CustomDeviceTensorHandle } from '@haft/backend-custom-device';
import { copyToContext } from '@haft/backend-custom-device/internal';
import type { AbstractTensorHandle, DType, ImmediateExecutionTensorHandle, PartialShape } from '@haft/core';
import { afterQueuedUses, executeOp, requireValue, type VariableResource } from '@haft/core/internal';
import type { Context } from './execution/contexts.js';
import { apply, contextOf, dispatch, liveHandle, withHandles } from './execution/dispatch.js';
import { integers, operand, type TensorLike } from './execution/operands.js';
import { Setting } from './execution/setting.js';
import { outsideTrace, state } from './execution/state.js';
import { requireOptions } from './support/checks.js';
import { handleOf, Tensor } from './tensor.js';
import type { DTypeOf, TensorValues } from './values/types.js';
import { registerVariable } from './variable-registry.js';

/** The options of `variable`. */
export interface VariableOptions {
  /** Shown in messages. */
  readonly name?: string;
  /** Whether `variableGrads` and optimizers see it. The default is true. */
  readonly trainable?: boolean;
  /** The default is that of the initial value. */
  readonly context?: Context;
}

/** A tensor whose value can be replaced. Wherever a tensor is expected, it gives its value at that moment. */
export class Variable<D extends DType = DType> extends Tensor<D> {
  readonly name: string;
  readonly #trainable: Setting<boolean>;
  readonly #resource: VariableResource;

  /** @internal Takes over the caller's reference to a `resource` handle. To make a variable, call `variable()`. */
  constructor(handle: AbstractTensorHandle, trainable: boolean) {
    super(handle);
    this.#resource = requireValue(handle).payload as VariableResource;
    this.name = this.#resource.name;
    this.#trainable = new Setting(trainable);
    registerVariable(this);
  }

  /** Whether tapes and optimizers see it. A jitted step follows a change, by tracing again. */
  get trainable(): boolean {
    return this.#trainable.get();
  }

  set trainable(value: boolean) {
    this.#trainable.set(value);
  }

  override get dtype(): D {
    return this.#resource.spec.dtype as D;
  }

  override get partialShape(): PartialShape {
    return this.#resource.isInitialized ? this.#resource.value.shape : this.#resource.spec.shape;
  }

  /** The current value, which later assignments leave alone. */
  read(): Tensor<D> {
    return apply('ReadVariableOp', [liveHandle(this, 'read')], { dtype: this.dtype });
  }

  /** The value must have the variable's dtype and shape. */
  assign(value: TensorLike<D>): this {
    return this.#update('AssignVariableOp', value);
  }

  assignAdd(value: TensorLike<D>): this {
    return this.#update('AssignAddVariableOp', value);
  }

  assignSub(value: TensorLike<D>): this {
    return this.#update('AssignSubVariableOp', value);
  }

  /**
   * Replaces the rows at `indices`, in place: the cost is that of those rows. `updates` has a row for each index, or is
   * one number for them all. An index out of range throws, and changes nothing.
   */
  scatterUpdate(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterUpdate', indices, updates);
  }

  /** As `scatterUpdate`, but adds to the rows. Here and below, every update of a repeated index counts. */
  scatterAdd(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterAdd', indices, updates);
  }

  scatterSub(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterSub', indices, updates);
  }

  scatterMul(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterMul', indices, updates);
  }

  scatterDiv(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterDiv', indices, updates);
  }

  scatterMin(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterMin', indices, updates);
  }

  scatterMax(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterMax', indices, updates);
  }

  /** As `scatterUpdate`, but the last axis of `indices` holds a position along several leading axes. */
  scatterNdUpdate(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterNdUpdate', indices, updates);
  }

  scatterNdAdd(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterNdAdd', indices, updates);
  }

  scatterNdSub(indices: TensorLike, updates: TensorLike<D>): this {
    return this.#scatter('ResourceScatterNdSub', indices, updates);
  }

  /** Frees the value, even if a jitted function has captured the variable. Work that is already queued still gets it. */
  override dispose(): void {
    const handle = handleOf(this);
    if (handle !== undefined) {
      if (CustomDeviceTensorHandle.classof(handle)) handle.context.destroyResource(handle);
      afterQueuedUses(this.#resource, () => this.#resource.assign(undefined));
    }
    super.dispose();
  }

  #scatter(op: string, indices: TensorLike, updates: TensorLike<D>): this {
    dispatch(op, [liveHandle(this, op), integers(indices, op), operand(updates, op, this.dtype)]);
    return this;
  }

  #update(op: string, value: TensorLike<D>): this {
    dispatch(op, [liveHandle(this, op), operand(value, op, this.dtype)]);
    return this;
  }
}

function create(value: ImmediateExecutionTensorHandle, context: Context, name: string): AbstractTensorHandle {
  const moved = copyToContext(value, context);
  let resource: AbstractTensorHandle | undefined;
  try {
    [resource] = executeOp(context, 'VarHandleOp', [], { dtype: value.dtype, shape: value.shape, debug_name: name });
    executeOp(context, 'AssignVariableOp', [resource, moved]);
    return resource;
  } catch (error) {
    resource?.unref();
    throw error;
  } finally {
    moved.unref();
  }
}

/**
 * Makes a variable, which no scope frees. Under `jit` it is made and initialised once, during the first trace, and
 * lives on outside the function.
 */
export function variable<D extends DType>(initial: Tensor<D>, options?: VariableOptions): Variable<D>;
export function variable<const V extends TensorValues>(initial: V, options?: VariableOptions): Variable<DTypeOf<V>>;
export function variable(initial: TensorLike, options: VariableOptions = {}): Variable {
  requireOptions(options, 'variable');
  const { name = 'variable', trainable = true, context } = options;
  const resource = withHandles('variable', [operand(initial, 'variable')], context, (_, [handle]) => {
    const value = requireValue(state.trace?.initialValue(handle) ?? handle);
    return outsideTrace(() => create(value, context ?? (contextOf(value) as Context), name));
  });
  return new Variable(resource, trainable);
}
