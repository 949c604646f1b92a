import type { Node } from '@haft/compiler';
import type {
  AbstractTensorHandle,
  Dims,
  DType,
  HostTensor,
  ImmediateExecutionTensorHandle,
  PartialShape,
  Shape,
  TensorSpec,
} from '@haft/core';
import type { OpBuilder } from '../gradients/op-builder.js';
import type { Recorded, Request } from '../gradients/recorder.js';
import type { AttrSpec } from './attr.js';
import type { Host, Steps } from './host.js';
import type { Lowering } from './lowering.js';

export type Handle = AbstractTensorHandle;

/** Tensors of one `type`, as many as the attribute `count` says, or of the dtypes in the attribute `types`. */
export type ListArg = { readonly type: string; readonly count: string } | { readonly types: string };

/** A single tensor is declared by its dtype, or by the name of the attribute that holds its dtype. */
export type Arg = string | ListArg;

export function list(type: string, count = 'N'): ListArg {
  return { type, count };
}

export function mixedList(types: string): ListArg {
  return { types };
}

export type Args = Readonly<Record<string, Arg>>;
export type AttrSpecs = Readonly<Record<string, AttrSpec<unknown>>>;

/** A `T` for each declared input, or a list of them. */
export type Named<I extends Args, T> = { readonly [K in keyof I]: I[K] extends string ? T : readonly T[] };
export type AttrValues<A extends AttrSpecs> = { readonly [K in keyof A]: A[K] extends AttrSpec<infer T> ? T : never };

export type PartialInts = readonly (number | null)[];

/** An input as a shape rule sees it. Rules run while tracing, with what is known, and again with concrete shapes. */
export interface Operand<S extends PartialShape = Dims> {
  /** As the schema calls it, for messages. */
  readonly name: string;
  readonly dtype: DType;
  readonly shape: S;
  /** The type of what a variable holds, or of a list's elements. */
  readonly content?: TensorSpec;
  /**
   * The elements of an integer tensor. In a trace some may be null, and the list is undefined if even its length is
   * unknown. At run time all are there, and asking makes the compiled code specific to them.
   */
  ints(): PartialInts | undefined;
  /** As `ints`, for the whole value of any dtype. */
  value(): HostTensor | undefined;
  /** As `ints`, but where the elements vary from run to run they stay null, and the code stays general. */
  intsIfFixed(): PartialInts | undefined;
}

/** An output's shape, or for a variable or list, the type of what it holds. */
export type OutputShape = PartialShape | { readonly shape: PartialShape; readonly content: TensorSpec | undefined };

/** What a gradient is written from. */
export interface Backward<I extends Args, A extends AttrSpecs> {
  readonly inputs: Named<I, Handle>;
  readonly outputs: readonly Handle[];
  readonly attrs: AttrValues<A>;
  /** The first output. */
  readonly y: Handle;
  /** The first output's gradient. */
  readonly dy: Handle;
  /** Each output's gradient. Null is zero. */
  readonly upstream: readonly (Handle | null)[];
}

/** A function is called only if that gradient is needed. */
type Lazy<T> = T | (() => T);

export type InputGradients<I extends Args> = {
  readonly [K in keyof I]?: Lazy<I[K] extends string ? Handle | null : readonly (Handle | null)[]>;
};

export interface OpSpec<I extends Args, A extends AttrSpecs> {
  /** Names, order and attributes are TensorFlow's. */
  readonly inputs: I;
  readonly outputs: Args;
  readonly attrs: A;
  /** Fills in attributes that follow from others, before defaults apply. */
  completeAttrs?(attrs: { -readonly [K in keyof A]?: AttrValues<A>[K] }): void;
  /** Has an effect, or a result that its inputs do not settle. Such ops always run, once each and in order. */
  readonly isStateful?: boolean;

  /** Validates the inputs and gives each output's shape. It is skipped, and ranks are unknown, if an input's rank is. */
  shapes?(inputs: Named<I, Operand>, attrs: AttrValues<A>): readonly OutputShape[];
  /** In place of `shapes`, for a rule that has something to say when a rank is unknown. */
  partialShapes?(inputs: Named<I, Operand<PartialShape>>, attrs: AttrValues<A>): readonly OutputShape[];
  /** What a trace can tell of the elements of the first output, if that is a small integer tensor. */
  integers?(inputs: Named<I, Operand<PartialShape>>, attrs: AttrValues<A>): PartialInts | undefined;

  /** Spells the op in primitives. Half floats arrive as float32, and results are rounded back. */
  lower?(p: Lowering, inputs: Named<I, Node>, attrs: AttrValues<A>, shapes: readonly Shape[]): readonly Node[];
  /** Hands `lower` half floats as they are, for an op that only moves them. */
  readonly keepsHalves?: boolean;
  /**
   * In place of `lower`: computes on the host, from values to values. It must not change its inputs.
   * Beside `lower`, it takes the cases in which `T` is `string`.
   */
  compute?(inputs: Named<I, HostTensor>, attrs: AttrValues<A>): readonly HostTensor[];
  /**
   * In place of `lower`: works on handles, which it borrows, and returns handles that are the caller's.
   * Beside `lower`, it takes the cases in which an input is a `variant`.
   */
  run?(
    host: Host,
    inputs: Named<I, ImmediateExecutionTensorHandle>,
    attrs: AttrValues<A>,
  ): Steps<ImmediateExecutionTensorHandle[]> | ImmediateExecutionTensorHandle[];

  /** Written in ops, so that it has a gradient itself. `null` stops gradients; with none, asking for one throws. */
  gradient?: ((g: OpBuilder, backward: Backward<I, A>) => InputGradients<I>) | null;
  /**
   * In place of `gradient`, for an op that takes functions and has to save residuals. It derives what it needs from
   * them, with no effect, and returns what runs the op under a tape.
   */
  record?(request: Request<AttrValues<A>>): (g: OpBuilder) => Recorded;
  /** Says that the gradient never touches the inputs, so that a tape need not keep them. */
  readonly gradientIgnoresInputs?: boolean;
}

/** An op of any schema. `bind` arranges inputs and attributes to fit it. */
export interface OpDef extends OpSpec<Args, AttrSpecs> {
  readonly name: string;
}

/** One value holds all that there is to an op. Exporting it from its family's file puts it in the table. */
export function defineOp<const I extends Args, A extends AttrSpecs>(name: string, spec: OpSpec<I, A>): OpDef {
  return { name, ...(spec as unknown as OpSpec<Args, AttrSpecs>) };
}
