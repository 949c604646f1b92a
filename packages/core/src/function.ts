import type { AbstractContext, TracingContext } from './context.js';
import type { FunctionKind } from './kinds.js';
import { RefCounted } from './ref-counted.js';
import type { TensorSpec } from './shape.js';
import type { AbstractTensorHandle } from './tensor-handle.js';

/** A parameter or result of a function. */
export interface ValueSpec extends TensorSpec {
  /** The type of what a variable holds, or of a list's elements. */
  readonly content?: TensorSpec;
}

/** A finished trace. It is closed: all that it reads comes through its parameters. */
export abstract class AbstractFunction extends RefCounted {
  abstract readonly kind: FunctionKind;
  abstract readonly name: string;
  abstract readonly inputs: readonly ValueSpec[];
  abstract readonly outputs: readonly ValueSpec[];
  /** Whether a call does anything besides computing its results from its arguments' values. */
  abstract readonly isStateful: boolean;

  /** Issues the body's ops one by one in `context`. Borrows `args`; the results are the caller's. */
  abstract inline(context: AbstractContext, args: readonly AbstractTensorHandle[]): AbstractTensorHandle[];

  /** Opens a trace of this function's kind, in which to derive another. It may capture the values of `parent`. */
  abstract createTracer(name: string, parent?: TracingContext): TracingContext;

  /** Whether `other` computes the same by the same ops. */
  abstract hasSameBody(other: AbstractFunction): boolean;
}
