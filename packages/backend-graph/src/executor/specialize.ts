// Lowers a run of steps to one Program, for the types and the few values of its inputs.

import type { Donation, Node, Program } from '@haft/compiler';
import type { Pausable } from '@haft/compiler/internal';
import type { DType, HostTensor, TensorSpec, TensorType } from '@haft/core';
import {
  areCompatible,
  byteLength,
  formatType,
  invalidArgument,
  isOpaque,
  sameShape,
  VariableResource,
} from '@haft/core/internal';
import { isTrackable, Lowering, lengthToHold, ValueNeeded } from '@haft/ops/internal';
import { KeyedType } from './keys.js';
import type { RuntimeHandle, Step } from './runtime.js';

/** Steps that can be lowered, with the slots through which they meet the rest of their function. */
export interface SegmentBody {
  readonly steps: readonly Step[];
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  /** The values of the function's constants, which no step computes. */
  readonly constants: ReadonlyMap<number, HostTensor>;
  /** Whether to compile for an input's value whenever an op would like it, not only when it cannot do without. */
  readonly prefersValues: boolean;
}

/** A program, and how to feed it and hand on its results. Numbers are positions among the segment's inputs. */
export interface Specialized {
  readonly program: Program;
  /** For each input of the program. A `resource` there stands for its variable's value. */
  readonly sources: readonly number[];
  /** The op with the largest result, which is the likeliest cause if memory runs out. */
  readonly largest: { readonly op: string; readonly type: TensorType } | undefined;
  /** Inputs that hold indices, of which the program depends on the largest. */
  readonly measured: readonly number[];
  /** For each output of the segment: the program's next output, or the input whose object it passes on. */
  readonly outputs: readonly ({ readonly type: KeyedType; readonly value: HostTensor | undefined } | number)[];
  /** The program's remaining outputs are the new values of these variables. */
  readonly writes: readonly { readonly source: number; readonly type: KeyedType }[];
}

/** Why lowering stopped: it has to know these inputs' values, or a value that the steps before `splitAt` compute. */
export type Obstacle = { readonly valuesOf: readonly number[] } | { readonly splitAt: number };

interface VariableState {
  readonly source: number;
  readonly variable: VariableResource;
  initial?: Node;
  current?: Node;
}

/** Compiling for a handful of integers is cheaper than ending a segment to compute something from them. */
const MOST_INDIRECT_ELEMENTS = 8;
const STEPS_BETWEEN_PAUSES = 8;

export function checkFitsVariable(variable: VariableResource, value: TensorSpec): void {
  if (value.dtype === variable.spec.dtype && areCompatible(value.shape, variable.spec.shape)) return;
  throw invalidArgument(
    `the variable '${variable.name}' holds ${formatType(variable.spec)}, not ${formatType(value)}.`,
  );
}

/** Thrown when the steps so far have to run before the next one. */
class SplitNeeded {}

class SegmentLowering extends Lowering {
  readonly sources: number[] = [];
  readonly #measured: number[] = [];
  /** `resource` and `variant` inputs, which are no part of the program. */
  readonly #objects = new Map<Node, number>();
  readonly #variables = new Map<VariableResource, VariableState>();

  constructor(
    private readonly handles: readonly RuntimeHandle[],
    private readonly prefersValues: boolean,
  ) {
    super();
  }

  addInput(source: number): Node {
    const { dtype, shape } = this.handles[source];
    if (!isOpaque(dtype)) return this.#programInput(source, this.handles[source]);
    const node: Node = { primitive: 'input', params: { index: -1 }, operands: [], dtype, shape };
    this.#objects.set(node, source);
    return node;
  }

  override fixedValue(node: Node): HostTensor | undefined {
    return this.prefersValues && isTrackable(node) ? this.value(node) : super.fixedValue(node);
  }

  override lengthToHold(indices: Node): number {
    const source = indices.primitive === 'input' ? this.sources[indices.params.index] : undefined;
    if (source === undefined || this.handles[source].dtype === 'resource') return super.lengthToHold(indices);
    this.#measured.push(source);
    return lengthToHold(this.handles[source].hostValue());
  }

  read(resource: Node, dtype?: DType): Node {
    const state = this.#stateOf(resource);
    if (state.current === undefined) {
      state.initial = this.#programInput(state.source, state.variable.value);
      state.current = state.initial;
    }
    if (dtype !== undefined && dtype !== state.current.dtype) {
      throw invalidArgument(`the variable '${state.variable.name}' holds ${state.current.dtype}, not ${dtype}.`);
    }
    return state.current;
  }

  write(resource: Node, value: Node): void {
    const state = this.#stateOf(resource);
    checkFitsVariable(state.variable, value);
    state.current = value;
  }

  commitWrites(): void {
    if ([...this.#variables.values()].some((state) => state.current !== state.initial)) throw new SplitNeeded();
  }

  protected contentOf(node: Node): TensorSpec | undefined {
    if (!(this.#handleOf(node).payload instanceof VariableResource)) return undefined;
    const { variable, current } = this.#stateOf(node);
    const held = current ?? (variable.isInitialized ? variable.value : undefined);
    return held && { dtype: held.dtype, shape: held.shape };
  }

  /** What stands in the way of knowing `node`, which the step at `position` asked for. */
  obstacleTo(node: Node, position: number): Obstacle {
    const inputs = this.evaluator.inputsOf(node);
    const sources = inputs.map((input) => this.sources[input.primitive === 'input' ? input.params.index : -1]);
    const isSmall = (input: Node, index: number): boolean =>
      isTrackable(input) &&
      this.handles[sources[index]].dtype !== 'resource' &&
      this.handles[sources[index]].numElements <= MOST_INDIRECT_ELEMENTS;
    const isGiven = node.primitive === 'input' && this.handles[sources[0]].dtype !== 'resource';
    return position === 0 || isGiven || inputs.every(isSmall) ? { valuesOf: sources } : { splitAt: position };
  }

  specialized(results: readonly Node[]): Omit<Specialized, 'largest'> {
    const computed = results.filter((node) => !this.#objects.has(node));
    const written = [...this.#variables.values()].filter((state) => state.current !== state.initial);
    const donations = written.flatMap(({ initial, current }, index): Donation[] =>
      initial?.primitive === 'input' && sameShape(initial.shape, (current as Node).shape)
        ? [{ input: initial.params.index, output: computed.length + index }]
        : [],
    );
    const weights = [...this.#variables.values()].flatMap(({ initial, current }) =>
      initial?.primitive === 'input' && current === initial ? [initial.params.index] : [],
    );
    const values = written.map((state) => state.current as Node);
    const typeOf = ({ dtype, shape }: Node): KeyedType => new KeyedType(dtype, shape);
    const describe = (node: Node): Specialized['outputs'][number] =>
      this.#objects.get(node) ?? { type: typeOf(node), value: isTrackable(node) ? this.#foldedValue(node) : undefined };
    return {
      program: { ...this.finish([...computed, ...values], donations), weights },
      sources: this.sources,
      measured: this.#measured,
      outputs: results.map(describe),
      writes: written.map(({ source }, index) => ({ source, type: typeOf(values[index]) })),
    };
  }

  /** Only a plain constant is worth keeping on the host: anything more could take long to evaluate. */
  #foldedValue(node: Node): HostTensor | undefined {
    return node.primitive === 'constant' ? node.params.tensor : undefined;
  }

  #programInput(source: number, { dtype, shape }: Pick<Node, 'dtype' | 'shape'>): Node {
    this.sources.push(source);
    return this.input({ dtype, shape: [...shape] });
  }

  #handleOf(node: Node): RuntimeHandle {
    return this.handles[this.#objects.get(node) as number];
  }

  #stateOf(resource: Node): VariableState {
    const variable = this.#handleOf(resource).payload;
    if (!(variable instanceof VariableResource)) throw invalidArgument('the resource is not a variable.');
    // The same variable may come in through several handles.
    const state = this.#variables.get(variable) ?? { source: this.#objects.get(resource) as number, variable };
    this.#variables.set(variable, state);
    return state;
  }
}

/** Inputs at the positions in `keyed` become constants. */
export function* specialize(
  body: SegmentBody,
  handles: readonly RuntimeHandle[],
  keyed: readonly number[],
): Pausable<Specialized | Obstacle> {
  const p = new SegmentLowering(handles, body.prefersValues);
  const nodes = new Map<number, Node>();
  for (const [source, slot] of body.inputs.entries()) {
    nodes.set(slot, keyed.includes(source) ? p.constant(handles[source].hostValue()) : p.addInput(source));
  }
  const nodeOf = (slot: number): Node => {
    const node = nodes.get(slot) ?? p.constant(body.constants.get(slot) as HostTensor);
    nodes.set(slot, node);
    return node;
  };
  let largest: Specialized['largest'];
  for (const [position, step] of body.steps.entries()) {
    if ((position + 1) % STEPS_BETWEEN_PAUSES === 0) yield;
    try {
      const results = p.lowerOp(step.op, step.inputs.map(nodeOf));
      for (const [index, result] of results.entries()) {
        nodes.set(step.outputs[index], result);
        if (largest !== undefined && byteLength(result) <= byteLength(largest.type)) continue;
        largest = { op: step.op.def.name, type: { dtype: result.dtype, shape: result.shape } };
      }
    } catch (error) {
      if (error instanceof ValueNeeded) return p.obstacleTo(error.node, position);
      if (error instanceof SplitNeeded) return { splitAt: position };
      throw error;
    }
  }
  return { ...p.specialized(body.outputs.map(nodeOf)), largest };
}
