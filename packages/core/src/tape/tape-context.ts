import { AbstractContext } from '../context.js';
import type { AbstractFunction } from '../function.js';
import type { HostTensor } from '../host-tensor.js';
import { AbstractOperation } from '../operation.js';
import type { AbstractTensorHandle } from '../tensor-handle.js';
import { type GradientRegistry, missingGradient } from './gradients.js';
import type { Tape } from './tape.js';

/** Passes ops on to its parent, and records them on a tape. Tapes nest by taking one another as parent. */
export class TapeContext extends AbstractContext {
  static classof(context: AbstractContext): context is TapeContext {
    return context.kind === 'kTape';
  }

  readonly kind = 'kTape';

  /** Borrows all three. */
  constructor(
    readonly parent: AbstractContext,
    readonly tape: Tape,
    readonly registry: GradientRegistry,
  ) {
    super();
  }

  createOperation(): TapeOperation {
    return new TapeOperation(this);
  }

  createConstant(value: HostTensor): AbstractTensorHandle {
    return this.parent.createConstant(value);
  }

  registerFunction(fn: AbstractFunction): void {
    this.parent.registerFunction(fn);
  }

  removeFunction(name: string): void {
    this.parent.removeFunction(name);
  }

  findFunction(name: string): AbstractFunction | undefined {
    return this.parent.findFunction(name);
  }

  release(): void {}
}

/** A kTape op, which runs in the context underneath and is recorded for its gradient. */
export class TapeOperation extends AbstractOperation {
  static classof(operation: AbstractOperation): operation is TapeOperation {
    return operation.kind === 'kTape';
  }

  readonly kind = 'kTape';
  readonly #context: TapeContext;

  constructor(context: TapeContext) {
    super();
    this.#context = context;
  }

  execute(): AbstractTensorHandle[] {
    const outputs = this.#executeAndRecord();
    this.dropInputs();
    return outputs;
  }

  #executeAndRecord(): AbstractTensorHandle[] {
    const { parent, tape, registry } = this.#context;
    const { inputs } = this;
    const tracked = inputs.map((input) => tape.tracks(input));
    if (!tracked.includes(true)) return this.#executeInParent();

    // A registered function is differentiated as the call that its name stands for.
    const f = parent.findFunction(this.name);
    const opName = f === undefined ? this.name : 'StatefulPartitionedCall';
    const request = { opName, inputs, attrs: f === undefined ? this.attrs : { f } };
    const rule = registry.lookup(opName);
    if (rule && 'record' in rule) {
      const { outputs, gradient } = rule.record(parent, request, tracked, registry);
      tape.recordOperation(inputs, outputs, gradient);
      return outputs;
    }
    const outputs = this.#executeInParent();
    if (rule === null) return outputs;
    const gradient = rule?.create({ ...request, outputs: [...outputs], skipInputIndices: rule.skipInputIndices ?? [] });
    tape.recordOperation(inputs, outputs, gradient ?? missingGradient(opName));
    return outputs;
  }

  #executeInParent(): AbstractTensorHandle[] {
    const operation = this.#context.parent.createOperation();
    try {
      operation.reset(this.name, this.deviceName);
      operation.addInputs(this.inputs);
      operation.setAttrs(this.attrs);
      return operation.execute();
    } finally {
      operation.release();
    }
  }
}
