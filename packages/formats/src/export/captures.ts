// What exported functions use besides their inputs: variables, tables and fixed tensors.

import type { ImmediateExecutionTensorHandle, TensorSpec, ValueSpec } from '@haft/core';
import { executeOp, specOf, unimplemented, unrefAll, VariableResource } from '@haft/core/internal';
import { TableResource } from '@haft/ops/internal';
import { variableBehind } from '@haft/tensor/internal';
import { Names } from './nodes.js';

type Value = ImmediateExecutionTensorHandle;

interface Captured {
  /** As a function's parameter. */
  readonly spec: ValueSpec;
}

export interface CapturedVariable extends Captured {
  readonly kind: 'variable';
  readonly name: string;
  readonly type: TensorSpec;
  readonly trainable: boolean;
  readonly value: Value;
}

export interface CapturedTable extends Captured {
  readonly kind: 'table';
  readonly isMutable: boolean;
  readonly keys: CapturedConstant;
  readonly values: CapturedConstant;
}

export interface CapturedConstant extends Captured {
  readonly kind: 'constant';
  readonly value: Value;
}

export type Capture = CapturedVariable | CapturedTable | CapturedConstant;

/** Takes the value of each capture when it is added, and holds it until `release`. Nothing is copied yet. */
export class Captures {
  /** Each after those that it refers to. */
  readonly all: Capture[] = [];
  readonly #known = new Map<unknown, Capture>();
  readonly #names = new Names();

  get variables(): CapturedVariable[] {
    return this.all.filter((capture) => capture.kind === 'variable');
  }

  get tables(): CapturedTable[] {
    return this.all.filter((capture) => capture.kind === 'table');
  }

  /** A variable is saved under the first name that it is given, or else under its own. */
  add(handle: Value, name?: string): Capture {
    const identity = handle.payload ?? handle;
    const capture = this.#known.get(identity) ?? this.#take(handle, name);
    this.#known.set(identity, capture);
    return capture;
  }

  release(): void {
    unrefAll(this.all.flatMap((capture) => (capture.kind === 'table' ? [] : capture.value)));
    this.all.length = 0;
  }

  #take(handle: Value, name: string | undefined): Capture {
    const { payload } = handle;
    if (payload === undefined) return this.#constant(handle);
    if (payload instanceof VariableResource) {
      const [value] = executeOp(handle.context, 'ReadVariableOp', [handle], { dtype: payload.spec.dtype }) as Value[];
      return this.#keep({
        kind: 'variable',
        spec: specOf(handle),
        name: this.#names.claim(name ?? payload.name),
        type: payload.spec,
        trainable: variableBehind(handle)?.trainable ?? false,
        value,
      });
    }
    if (payload instanceof TableResource) {
      const attrs = { Tkeys: payload.keyDType, Tvalues: payload.value.dtype };
      const entries = executeOp(handle.context, 'LookupTableExportV2', [handle], attrs) as Value[];
      try {
        const [keys, values] = entries.map((entry) => this.#constant(entry));
        return this.#keep({ kind: 'table', spec: specOf(handle), isMutable: payload.isMutable, keys, values });
      } finally {
        unrefAll(entries);
      }
    }
    throw unimplemented(
      `the function uses a ${handle.dtype} that was made outside it, such as a list, which no file can hold. ` +
        'Make it within the function.',
    );
  }

  #constant(value: Value): CapturedConstant {
    return this.#keep({ kind: 'constant', spec: specOf(value), value: value.ref() });
  }

  #keep<C extends Capture>(capture: C): C {
    this.all.push(capture);
    return capture;
  }
}
