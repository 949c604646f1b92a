import { RefCounted } from './ref-counted.js';
import { formatType, type TensorSpec } from './shape.js';
import { failedPrecondition } from './status.js';
import type { ImmediateExecutionTensorHandle } from './tensor-handle.js';

let variablesMade = 0;

/** What a variable's `resource` handle stands for: the one place that holds its current value. */
export class VariableResource extends RefCounted {
  /** Tells it from every other variable, without keeping it alive. */
  readonly serial = ++variablesMade;
  #value: ImmediateExecutionTensorHandle | undefined;

  constructor(
    readonly name: string,
    /** The declared type, which every value must fit. */
    readonly spec: TensorSpec,
  ) {
    super();
  }

  get isInitialized(): boolean {
    return this.#value !== undefined;
  }

  /**
   * Only lent, and only until the next assignment. Whoever keeps the value shares its buffer instead, which is what
   * stops an update from overwriting it in place.
   */
  get value(): ImmediateExecutionTensorHandle {
    if (this.#value === undefined) {
      throw failedPrecondition(
        `the variable '${this.name}' (${formatType(this.spec)}) has no value: assign one first.`,
      );
    }
    return this.#value;
  }

  /** Takes over the caller's reference, which must be the only one to `value`. `undefined` frees the value. */
  assign(value: ImmediateExecutionTensorHandle | undefined): void {
    this.#value?.unref();
    this.#value = value;
  }

  protected override destroy(): void {
    this.assign(undefined);
  }
}
