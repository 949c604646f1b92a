import {
  type AbstractContext,
  type AbstractFunction,
  type AbstractTensorHandle,
  type HostTensor,
  ImmediateExecutionTensorHandle,
  isa,
  TracingContext,
  type ValueSpec,
} from '@haft/core';
import {
  encodeNumbers,
  failedPrecondition,
  formatType,
  invalidArgument,
  isDType,
  isFullyKnown,
  MAX_RANK,
  unimplemented,
  unrefAll,
} from '@haft/core/internal';
import {
  type BoundOp,
  bind,
  Const,
  inferIntegers,
  inferOutputs,
  isTrackable,
  type PartialInts,
} from '@haft/ops/internal';
import { type GraphNode, isStateful, nodesNeededFor, RecordedHandle } from './graph.js';
import type { RecordedFunction } from './recorded-function.js';

/** How a trace relates to what is outside it. */
export interface TracingOptions {
  /** An open trace whose values this one may capture. */
  readonly parent?: TracingContext;
  /** Whether an op may be given an immediate handle, which is then captured. Otherwise that is an error. */
  readonly capturesValues?: boolean;
  /** Where the names of registered functions are looked up. */
  readonly functions?: Pick<AbstractContext, 'findFunction'>;
}

export function escapedTensorError(handle: AbstractTensorHandle): Error {
  return invalidArgument(
    `this ${formatType(handle)} tensor was made while a function was traced, and has no value outside that trace. ` +
      'Return it from the function, or assign it to a variable.',
  );
}

/** The value of a small integer tensor that cannot change. Embedding it lets shape rules see it. */
function embeddable(handle: AbstractTensorHandle): HostTensor | undefined {
  if (isa(handle, ImmediateExecutionTensorHandle)) return isTrackable(handle) ? handle.resolve() : undefined;
  if (!isa(handle, RecordedHandle)) return undefined;
  const ints = handle.knownIntegers;
  const isExact = ints?.every((value) => Number.isSafeInteger(value)) && isFullyKnown(handle.shape);
  return handle.fixedValue() ?? (isExact ? encodeNumbers(ints as number[], handle.dtype, handle.shape) : undefined);
}

/** Records ops as nodes. Both tracing kinds are this, each with handles, operations and functions of its own. */
export abstract class Recorder<
  H extends RecordedHandle = RecordedHandle,
  F extends RecordedFunction = RecordedFunction,
> extends TracingContext {
  static override classof(context: AbstractContext): context is Recorder {
    return TracingContext.classof(context);
  }

  readonly captures: AbstractTensorHandle[] = [];
  /** @internal Every node so far, in order. */
  readonly nodes: GraphNode[] = [];
  /** @internal Stateful nodes that have run outside the trace. They stay only if the function uses their results. */
  readonly hoisted = new Set<GraphNode>();
  readonly #options: TracingOptions;
  readonly #parameters: H[] = [];
  readonly #captureParameters: H[] = [];
  readonly #standIns = new Map<AbstractTensorHandle, H>();
  readonly #nameCounts = new Map<string, number>();
  #isFinalized = false;

  constructor(
    readonly name: string,
    options: TracingOptions = {},
  ) {
    super();
    this.#options = options;
  }

  /** Opens another trace of this kind. */
  abstract createTracer(name: string, options: TracingOptions): Recorder<H, F>;

  /** @internal */
  protected abstract newHandle(node: GraphNode | undefined, spec: ValueSpec, knownIntegers?: PartialInts): H;

  /** @internal */
  protected abstract newFunction(parameters: readonly H[], nodes: readonly GraphNode[], results: readonly H[]): F;

  createConstant(value: HostTensor): H {
    const op = bind(Const, [], { value }, () => undefined);
    return this.addNode(Const.name, op, [])[0];
  }

  addParameter(spec: ValueSpec): H {
    this.#checkOpen();
    const { dtype, shape } = spec;
    const isSize = (size: number | null): boolean => size === null || (Number.isInteger(size) && size >= -1);
    if (!isDType(dtype) || (shape !== null && (shape.length > MAX_RANK || !shape.every(isSize)))) {
      throw invalidArgument(`${formatType(spec)} is not the type of a tensor. A free size is null.`);
    }
    const sizes = shape?.map((size) => (size === -1 ? null : size)) ?? null;
    const parameter = this.newHandle(undefined, { dtype, shape: sizes, content: spec.content });
    this.#parameters.push(parameter);
    return parameter.ref();
  }

  capture(handle: AbstractTensorHandle): H {
    if (isa(handle, RecordedHandle) && handle.graph === this) return handle as H;
    const known = this.#standIns.get(handle);
    if (known !== undefined) return known;
    this.#checkReachable(handle);
    const constant = embeddable(handle);
    // A float stays a parameter even if it is constant, because its gradient may be asked for.
    const isEmbedded = constant !== undefined && isTrackable(handle);
    const standIn = isEmbedded ? this.createConstant(constant) : this.newHandle(undefined, handle);
    if (!isEmbedded) {
      this.captures.push(handle.ref());
      this.#captureParameters.push(standIn);
    }
    this.#standIns.set(handle, standIn);
    return standIn;
  }

  /** @internal The outside handle that a parameter stands for, if it is a capture. */
  capturedBy(parameter: RecordedHandle): AbstractTensorHandle | undefined {
    return this.captures[this.#captureParameters.indexOf(parameter as H)];
  }

  /** @internal The outputs are the caller's. */
  addNode(nameHint: string, op: BoundOp, inputs: readonly H[]): H[] {
    this.#checkOpen();
    const specs = inferOutputs(op, inputs);
    const outputs: H[] = [];
    const node: GraphNode = { name: this.#uniqueName(nameHint), op, inputs, outputs };
    for (const [index, spec] of specs.entries()) {
      outputs.push(this.newHandle(node, spec, index === 0 ? inferIntegers(op, inputs, spec) : undefined));
    }
    this.nodes.push(node);
    return outputs.map((output) => output.ref());
  }

  finalize(outputs: readonly AbstractTensorHandle[]): F {
    this.#checkOpen();
    if (!this.#options.capturesValues && outputs.some((output) => isa(output, ImmediateExecutionTensorHandle))) {
      throw unimplemented(`The function ${this.name} cannot return an immediate handle.`);
    }
    const results = outputs.map((output) => this.capture(output));
    this.#isFinalized = true;
    const nodes = nodesNeededFor(this.nodes, results, (node) => isStateful(node.op) && !this.hoisted.has(node));
    return this.newFunction([...this.#parameters, ...this.#captureParameters], nodes, results);
  }

  registerFunction(): never {
    throw unimplemented('A trace cannot register functions: register them in an eager context.');
  }

  removeFunction(): never {
    throw unimplemented('A trace cannot remove functions: remove them from an eager context.');
  }

  findFunction(name: string): AbstractFunction | undefined {
    return (this.#options.functions ?? this.#options.parent)?.findFunction(name);
  }

  release(): void {
    this.#isFinalized = true;
    unrefAll(this.captures.splice(0));
    this.#standIns.clear();
    this.nodes.length = 0;
  }

  #checkOpen(): void {
    if (this.#isFinalized) throw failedPrecondition(`The trace of ${this.name} has ended.`);
  }

  #checkReachable(handle: AbstractTensorHandle): void {
    if (!isa(handle, RecordedHandle)) {
      if (this.#options.capturesValues) return;
      throw invalidArgument(
        `a ${handle.kind} handle cannot be used in the trace of ${this.name}: add a parameter for it.`,
      );
    }
    let outer = this.#options.parent;
    while (outer !== undefined && outer !== handle.graph) {
      outer = isa(outer, Recorder) ? outer.#options.parent : undefined;
    }
    if (outer === undefined) throw escapedTensorError(handle);
  }

  #uniqueName(hint: string): string {
    const count = this.#nameCounts.get(hint) ?? 0;
    this.#nameCounts.set(hint, count + 1);
    return count === 0 ? hint : this.#uniqueName(`${hint}/_${count}`);
  }
}
