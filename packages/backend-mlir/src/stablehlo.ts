import { RecordedFunction } from '@haft/backend-graph/internal';
import type { Node } from '@haft/compiler';
import {
  AbstractFunction,
  cast,
  type HostTensor,
  type ImmediateExecutionTensorHandle,
  StatusError,
  type TensorSpec,
  type TensorType,
} from '@haft/core';
import {
  executeOp,
  formatType,
  invalidArgument,
  isFullyKnown,
  unimplemented,
  VariableResource,
} from '@haft/core/internal';
import { checkArguments } from '@haft/ops/internal';
import { type Tensor, Variable } from '@haft/tensor';
import { describe, mapTensors, outsideTrace, requireOptions, toSpec, traceFunction } from '@haft/tensor/internal';
import { lowerFunction } from './lowering/functions.js';
import { ModuleLowering } from './lowering/module-lowering.js';
import { List } from './lowering/values.js';
import { MlirContext } from './mlir-kind.js';
import { writeModule } from './write-module.js';

const OP = 'toStableHlo';

type Handle = ImmediateExecutionTensorHandle;

/** The type of an argument, in which every size is known. */
export interface StableHloArgument extends TensorSpec {
  /** Labels the argument in the module. */
  readonly name?: string;
}

/** The options of `toStableHlo`. */
export interface StableHloOptions {
  /**
   * Variables that the caller of the module holds. Their values follow the function's own arguments, and their new
   * values its results, both in this order. Other variables are constants.
   */
  readonly variables?: Iterable<Variable>;
  /**
   * For a loop that fills a list, as any does for its gradient, and whose count of iterations depends on data: it ends
   * after this many.
   */
  readonly maxIterations?: number;
}

/** A function to translate, with what the trace knows of it. */
interface Source {
  readonly fn: RecordedFunction;
  readonly captures: readonly Handle[];
  readonly resultNames: readonly (string | undefined)[];
}

function checkedTypes(args: readonly StableHloArgument[]): TensorType[] {
  if (!Array.isArray(args)) {
    throw invalidArgument(`${OP}: expected a list with a { dtype, shape } for each argument, not ${describe(args)}.`);
  }
  return args.map((arg, index) => {
    const { dtype, shape } = toSpec(arg, `${OP}: argument ${index}`);
    if (isFullyKnown(shape)) return { dtype, shape };
    throw invalidArgument(`${OP}: argument ${index} is ${formatType({ dtype, shape })}, but every size must be given.`);
  });
}

function checkedVariables(given: Iterable<Variable>): Variable[] {
  const variables: unknown[] = typeof given?.[Symbol.iterator] === 'function' ? [...given] : [given];
  const wrong = variables.findIndex((variable) => !(variable instanceof Variable));
  if (wrong >= 0) throw invalidArgument(`${OP}: variables must list variables, not ${describe(variables[wrong])}.`);
  if (new Set(variables).size < variables.length) throw invalidArgument(`${OP}: variables lists one twice.`);
  return variables as Variable[];
}

function currentValue(resource: Handle, { spec }: VariableResource): HostTensor {
  const [value] = executeOp(resource.context, 'ReadVariableOp', [resource], { dtype: spec.dtype });
  try {
    return (value as Handle).resolve();
  } finally {
    value.unref();
  }
}

function translate(source: Source, args: readonly StableHloArgument[], options: StableHloOptions): string {
  const p = new ModuleLowering(options.maxIterations);
  const parameters = checkedTypes(args).map((type) => p.parameter(type));
  const passed = checkedVariables(options.variables ?? []);
  const resources = new Map<VariableResource, Node>();
  for (const variable of passed) {
    const resource = (variable.handle as Handle).payload as VariableResource;
    resources.set(resource, p.addVariable(resource, p.parameter(variable)));
  }
  const captures = source.captures.map((handle) => {
    const { payload } = handle;
    if (payload === undefined) return p.constant(handle.resolve());
    // Any op on a table is refused by its name, but an op on a list would expect to find one.
    if (handle.dtype === 'variant') throw unimplemented(`${OP}: the function uses a list that was made outside it.`);
    if (!(payload instanceof VariableResource)) return p.input(handle);
    if (!resources.has(payload))
      resources.set(payload, p.addVariable(payload, p.constant(currentValue(handle, payload))));
    return resources.get(payload) as Node;
  });

  const initial = p.state;
  const results = lowerFunction(p, source.fn, [...parameters, ...captures]);
  if (results.some((result) => result instanceof List)) {
    throw unimplemented(`${OP}: the function returns a list, and StableHLO has none. Return list.stack of it.`);
  }
  const isReturned = (_: unknown, index: number): boolean => index < passed.length || p.state[index] !== initial[index];
  const names = Array.from(resources.keys(), (resource) => resource.name);
  p.main.results = [...(results as Node[]), ...p.state.filter(isReturned)];
  if (p.main.results.length === 0)
    throw invalidArgument(`${OP}: the function returns no tensor and assigns no variable.`);
  return writeModule(p, source.fn.name, {
    parameters: [...args.map((arg) => arg.name), ...names],
    results: [...results.map((_, index) => source.resultNames[index]), ...names.filter(isReturned)],
  });
}

function withSource<T>(fn: unknown, types: readonly TensorType[], use: (source: Source) => T): T {
  if (fn instanceof AbstractFunction) {
    checkArguments(fn, types);
    return use({ fn: cast(fn, RecordedFunction), captures: [], resultNames: [] });
  }
  if (typeof fn !== 'function') throw invalidArgument(`${OP}: expected a function, not ${describe(fn)}.`);
  const request = { op: OP, name: fn.name || 'anonymous', parameters: types, engine: MlirContext };
  const traced = outsideTrace(() => traceFunction(request, (args) => fn(...args)));
  try {
    const resultNames: (string | undefined)[] = [];
    const isKey = (step: unknown): boolean => typeof step === 'string';
    mapTensors(traced.result, (_, path) => resultNames.push(path.some(isKey) ? path.join('.') : undefined));
    return use({ fn: cast(traced.fn, RecordedFunction), captures: traced.captures as Handle[], resultNames });
  } finally {
    traced.release();
  }
}

/**
 * Traces a function for arguments of these types, and gives a StableHLO module whose `main` computes the same. Its
 * results are the function's tensors, in order, and then the new value of each variable that the function assigns.
 * Captured tensors and variables become constants. An op that runs on the host fails with UNIMPLEMENTED.
 */
export function toStableHlo<const Args extends readonly StableHloArgument[]>(
  fn: ((...args: { -readonly [K in keyof Args]: Tensor<Args[K]['dtype']> }) => unknown) | AbstractFunction,
  args: Args,
  options: StableHloOptions = {},
): string {
  requireOptions(options, OP);
  const { maxIterations = 1 } = options;
  if (!Number.isInteger(maxIterations) || maxIterations < 1 || maxIterations >= 2 ** 31) {
    throw invalidArgument(`${OP}: maxIterations must be a positive int32, not ${describe(maxIterations)}.`);
  }
  return withSource(fn, checkedTypes(args), (source) => {
    try {
      return translate(source, args, options);
    } catch (error) {
      if (!/Invalid string length|Cannot create a string longer/.test((error as Error).message)) throw error;
      const advice = 'Pass the weights as { variables }, so that they are arguments.';
      throw new StatusError('RESOURCE_EXHAUSTED', `${OP}: the module is longer than a string can be. ${advice}`);
    }
  });
}
