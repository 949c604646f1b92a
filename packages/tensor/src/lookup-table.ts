import { CustomDeviceTensorHandle } from '@haft/backend-custom-device';
import type { AbstractTensorHandle, DType, HostTensor, ImmediateExecutionTensorHandle } from '@haft/core';
import { allocateHost, executeOp, failedPrecondition, MAX_RANK, requireValue } from '@haft/core/internal';
import { tableOf } from '@haft/ops/internal';
import type { Context } from './execution/contexts.js';
import { apply, contextOf, dispatch, withHandles } from './execution/dispatch.js';
import { integers, operand, type TensorLike } from './execution/operands.js';
import { outsideTrace, state } from './execution/state.js';
import { requireOptions } from './support/checks.js';
import type { Tensor } from './tensor.js';

/** The options of `LookupTable`. */
export interface LookupTableOptions<V extends DType> {
  /** What a missing key gives: a value, or one element for the whole of it. The default is zeros, or empty strings. */
  readonly defaultValue?: TensorLike<V>;
  /** The default is that of the keys or values. */
  readonly context?: Context;
}

const OP = 'LookupTable';

/** JavaScript numbers become integers, as indices do. */
function keyOperand(keys: TensorLike): Tensor | HostTensor {
  let first: unknown = keys;
  for (let depth = 0; depth < MAX_RANK && Array.isArray(first); depth++) first = first[0];
  return typeof first === 'number' ? integers(keys, OP) : operand(keys, OP);
}

function spread(fallback: HostTensor, shape: readonly number[]): HostTensor {
  if (fallback.shape.length > 0) return fallback;
  const whole = allocateHost({ dtype: fallback.dtype, shape });
  (whole.data as unknown[]).fill(fallback.data[0]);
  return whole;
}

/**
 * A mutable map from strings or integers to values, which works on whole tensors of keys, and under `jit`. Like a
 * variable, it is freed by no scope, and one made under `jit` is made once, during the first trace.
 */
export class LookupTable<K extends DType = DType, V extends DType = DType> implements Disposable {
  readonly keyDType: K;
  readonly valueDType: V;
  readonly #fallback: HostTensor;
  #handle: ImmediateExecutionTensorHandle | undefined;

  /** `values` has a value for each of `keys`. Any further axes that it has are the shape of a value. */
  constructor(keys: TensorLike<K>, values: TensorLike<V>, options: LookupTableOptions<V> = {}) {
    requireOptions(options, 'LookupTable');
    const entries = [keyOperand(keys), operand(values, OP)];
    const [keyDType, dtype] = entries.map((input) => input.dtype);
    const { defaultValue } = options;
    const fallback = defaultValue === undefined ? allocateHost({ dtype, shape: [] }) : operand(defaultValue, OP, dtype);
    const { context, given } = withHandles(OP, [...entries, fallback], options.context, (_, handles) => {
      const known = handles.map((each) => requireValue(state.trace?.initialValue(each) ?? each));
      return {
        context: options.context ?? (contextOf(known[0]) as Context),
        given: known.map((each) => each.resolve()),
      };
    });
    const shape = given[1].shape.slice(given[0].shape.length);
    const attrs = { key_dtype: keyDType, value_dtype: dtype, value_shape: shape };
    const [handle] = outsideTrace(() => executeOp(context, 'AnonymousMutableHashTableOfTensors', [], attrs));
    this.keyDType = keyDType as K;
    this.valueDType = dtype as V;
    this.#fallback = spread(given[2], shape);
    this.#handle = requireValue(handle);
    outsideTrace(() => {
      dispatch('LookupTableImportV2', [handle, given[0], given[1]]);
      // A default that does not fit is reported now, not at the first lookup.
      this.lookup([]).dispose();
    });
  }

  /** The value of each key, or the default. */
  lookup(keys: TensorLike<K>): Tensor<V> {
    return apply('LookupTableFindV2', [this.#live(), operand(keys, OP, this.keyDType), this.#fallback]);
  }

  /** Adds keys, or replaces their values. */
  insert(keys: TensorLike<K>, values: TensorLike<V>): this {
    const entries = [operand(keys, OP, this.keyDType), operand(values, OP, this.valueDType)];
    dispatch('LookupTableInsertV2', [this.#live(), ...entries]);
    return this;
  }

  /** Keys that the table lacks are ignored. */
  remove(keys: TensorLike<K>): this {
    dispatch('LookupTableRemoveV2', [this.#live(), operand(keys, OP, this.keyDType)]);
    return this;
  }

  /** The number of keys, as a scalar. */
  size(): Tensor<'int64'> {
    return apply('LookupTableSizeV2', [this.#live()]);
  }

  /** Every key with its value, in the order in which the keys were added. */
  entries(): { keys: Tensor<K>; values: Tensor<V> } {
    const attrs = { Tkeys: this.keyDType, Tvalues: this.valueDType };
    const [keys, values] = dispatch('LookupTableExportV2', [this.#live()], attrs);
    return { keys: keys as Tensor<K>, values: values as Tensor<V> };
  }

  /** Frees the entries now, even if a jitted function has captured the table. Disposing again does nothing. */
  dispose(): void {
    if (this.#handle === undefined) return;
    if (CustomDeviceTensorHandle.classof(this.#handle)) this.#handle.context.destroyResource(this.#handle);
    else tableOf(this.#handle).discard();
    this.#handle.unref();
    this.#handle = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #live(): AbstractTensorHandle {
    if (this.#handle === undefined) throw failedPrecondition(`${OP}: the table was used after it was disposed.`);
    return this.#handle;
  }
}
