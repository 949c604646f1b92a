// Issues the ops of imported nodes, into a trace or straight to a device.

import { GraphContext, GraphTensorHandle } from '@haft/backend-graph';
import {
  type AbstractContext,
  type AbstractTensorHandle,
  type Attrs,
  type DType,
  type HostTensor,
  isa,
  StatusError,
} from '@haft/core';
import {
  byteLength,
  elementCount,
  encodeNumbers,
  executeOp,
  hasValue,
  isFloat,
  isInteger,
  isOpaque,
  unimplemented,
  unrefAll,
} from '@haft/core/internal';
import { MAX_READ_BYTES } from '../io/read.js';
import { type Proto, tensorTypeOf, toHostTensor } from '../proto/index.js';
import { elementsGiven, type Resources } from './resources.js';

export type Handle = AbstractTensorHandle;

/**
 * A TensorFlow 1 variable, or something that shares its memory. TensorFlow changes that memory in place, and graphs
 * rely on it, so each op that takes one reads it anew.
 */
export class Reference {
  constructor(readonly resource: Handle) {}
}

export type Value = Handle | Reference;

/** Larger constants are inputs of a function rather than part of it. */
const MOST_EMBEDDED_ELEMENTS = 1024;

/** The handles that it returns are only lent, until `release`. */
export class Emitter {
  readonly #owned: Handle[] = [];

  /** `loopDepth` counts the loops around the ops. */
  constructor(
    readonly context: AbstractContext,
    readonly resources: Resources,
    readonly loopDepth = 0,
  ) {}

  op(name: string, inputs: readonly Handle[], attrs?: Attrs): Handle[] {
    return executeOp(this.context, name, inputs, attrs).map((output) => this.own(output));
  }

  /**
   * As `op`, but shapes that do not fit fail only if the op runs. A branch that is not taken for an input of some shape
   * need not make sense for it.
   */
  lenientOp(name: string, inputs: readonly Handle[], attrs: Attrs): Handle[] {
    try {
      return this.op(name, inputs, attrs);
    } catch (error) {
      if (!(error instanceof StatusError) || !isa(this.context, GraphContext)) throw error;
      return this.op(name, this.#withoutShapes(inputs), attrs);
    }
  }

  /** Takes over the caller's reference. */
  own<H extends Handle>(handle: H): H {
    this.#owned.push(handle);
    return handle;
  }

  /** What an op is given for a value. */
  read(value: Value): Handle {
    if (!(value instanceof Reference)) return value;
    return this.op('ReadVariableOp', [value.resource], { dtype: value.resource.content?.dtype })[0];
  }

  /** A handle from outside, as ops here can use it. */
  capture(handle: Handle): Handle {
    return isa(this.context, GraphContext) ? this.context.capture(handle) : handle;
  }

  embed(value: HostTensor): Handle {
    return this.own(this.context.createConstant(value));
  }

  constant(proto: Proto<'TensorProto'>): Handle {
    const type = tensorTypeOf(proto, 'the constant');
    if (elementCount(type.shape) <= MOST_EMBEDDED_ELEMENTS) return this.embed(toHostTensor(proto, 'the constant'));
    if (elementsGiven(proto) > 1 || !canFill(type.dtype) || byteLength(type) > MAX_READ_BYTES) {
      return this.capture(this.resources.constant(proto));
    }
    const element = toHostTensor({ ...proto, tensorShape: undefined }, 'the constant');
    const dims = encodeNumbers(type.shape, 'int64', [type.shape.length]);
    return this.op('Fill', [this.embed(dims), this.embed(element)])[0];
  }

  /** The elements of a value that is known now. */
  fixedValue(value: Value): HostTensor {
    const handle = this.read(value);
    if (hasValue(handle)) return handle.resolve();
    const fixed = isa(handle, GraphTensorHandle) ? handle.fixedValue() : undefined;
    if (fixed === undefined) throw unimplemented('its inputs must be constants.');
    return fixed;
  }

  release(): void {
    unrefAll(this.#owned.splice(0));
  }

  /** Passes values through a function that says nothing of them. It is gone by the time that they are computed. */
  #withoutShapes(inputs: readonly Handle[]): Handle[] {
    const graph = new GraphContext('without_shapes');
    const parameters = inputs.map(({ dtype, content }) =>
      graph.addParameter({
        dtype,
        shape: isOpaque(dtype) ? [] : null,
        content: content && { ...content, shape: null },
      }),
    );
    return this.op('PartitionedCall', inputs, { f: graph.finalize(parameters) });
  }
}

function canFill(dtype: DType): boolean {
  return isFloat(dtype) || isInteger(dtype) || dtype === 'bool';
}
