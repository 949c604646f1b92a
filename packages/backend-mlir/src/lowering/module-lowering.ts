import { checkFitsVariable } from '@haft/backend-graph/internal';
import type { Node, Primitive, PrimitiveParams } from '@haft/compiler';
import type { DType, TensorSpec, TensorType } from '@haft/core';
import { invalidArgument, type VariableResource } from '@haft/core/internal';
import { Lowering } from '@haft/ops/internal';

/** The body of the function, of a branch, or of one half of a loop. It may use the nodes of the regions around it. */
export class Region {
  readonly parameters: Node[] = [];
  results: readonly Node[] = [];
}

/** A branch or a loop. Its results are `input` nodes, which nothing can see through. */
export interface Control {
  readonly op: 'if' | 'case' | 'while';
  readonly operands: readonly Node[];
  readonly regions: readonly Region[];
  readonly results: readonly Node[];
}

/** Lowers a whole function to primitives, in regions. Only what its results need is written out later. */
export class ModuleLowering extends Lowering {
  readonly main = new Region();
  /** The value that each variable has at this point. */
  state: readonly Node[] = [];
  readonly #variables = new Map<Node, { readonly variable: VariableResource; readonly position: number }>();
  readonly #homes = new Map<Node, Region>();
  readonly #controls = new Map<Node, Control>();
  #region = this.main;

  /** `maxIterations` limits the loops whose lists could otherwise grow without a bound. */
  constructor(readonly maxIterations: number | undefined) {
    super();
  }

  override emit<P extends Primitive>(
    primitive: P,
    params: PrimitiveParams[P],
    operands: readonly Node[],
    type: TensorType,
  ): Node {
    const node = super.emit(primitive, params, operands, type);
    this.#homes.set(node, this.#region);
    return node;
  }

  homeOf(node: Node): Region {
    return this.#homes.get(node) as Region;
  }

  controlOf(node: Node): Control | undefined {
    return this.#controls.get(node);
  }

  /** The parameters and results of control flow that `node` depends on. */
  inputsOf(node: Node): Node[] {
    return this.evaluator.inputsOf(node);
  }

  /** Puts the nodes that `action` makes into `region`. Variables are afterwards as they were before. */
  within<T>(region: Region, action: () => T): T {
    const [outer, state] = [this.#region, this.state];
    this.#region = region;
    try {
      return action();
    } finally {
      [this.#region, this.state] = [outer, state];
    }
  }

  parameter(type: TensorType): Node {
    const node = this.input(type);
    this.#region.parameters.push(node);
    return node;
  }

  control(op: Control['op'], operands: readonly Node[], regions: readonly Region[]): Node[] {
    const results = regions[regions.length - 1].results.map((result) => this.input(result));
    const control = { op, operands, regions, results };
    for (const result of results) this.#controls.set(result, control);
    return [...results];
  }

  /** The `resource` node of a variable, whose value goes at the end of `state`. */
  addVariable(variable: VariableResource, value: Node): Node {
    const resource = this.input({ dtype: 'resource', shape: [] });
    this.#variables.set(resource, { variable, position: this.state.length });
    this.state = [...this.state, value];
    return resource;
  }

  read(resource: Node, dtype?: DType): Node {
    const { variable, position } = this.#variableOf(resource);
    const value = this.state[position];
    if (dtype === undefined || dtype === value.dtype) return value;
    throw invalidArgument(`the variable '${variable.name}' holds ${value.dtype}, not ${dtype}.`);
  }

  write(resource: Node, value: Node): void {
    const { variable, position } = this.#variableOf(resource);
    checkFitsVariable(variable, value);
    this.state = this.state.with(position, value);
  }

  /** A module cannot fail, so every write stands. */
  commitWrites(): void {}

  protected contentOf(node: Node): TensorSpec | undefined {
    return this.#variables.has(node) ? this.read(node) : undefined;
  }

  #variableOf(resource: Node): { readonly variable: VariableResource; readonly position: number } {
    const known = this.#variables.get(resource);
    if (known !== undefined) return known;
    throw invalidArgument('the resource is not a variable, or not the same one in every run.');
  }
}
