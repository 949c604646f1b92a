import type { ImmediateExecutionTensorHandle as Handle, ImmediateExecutionContext, Shape } from '@haft/core';
import {
  decodeNumbers,
  denseStrides,
  executeOp,
  formatType,
  invalidArgument,
  isComplex,
  isFloat,
  type NumberArray,
  unrefAll,
  VariableResource,
} from '@haft/core/internal';
import type { CustomDevice, CustomOperation } from '../protocol.js';
import { callerLine } from './caller.js';
import { asControlOp, expand } from './expand.js';
import {
  type Forwarded,
  type ForwardingPlacement,
  forwardedCopies,
  unwrapInputs,
  wrapForwarded,
} from './forwarding.js';

type IsFault = (value: number) => boolean;

function positionOf(flat: number, shape: Shape): string {
  return `[${denseStrides(shape)
    .map((stride, axis) => Math.floor(flat / stride) % shape[axis])
    .join(', ')}]`;
}

/** Such as `NaN at [0, 2]`, for the first element that is at fault. */
function firstFault(handle: Handle, isFault: IsFault): string | undefined {
  const { dtype } = handle;
  if (!isFloat(dtype) && !isComplex(dtype)) return undefined;
  const numbers = decodeNumbers(handle.resolve()) as NumberArray;
  const index = numbers.findIndex(isFault);
  if (index < 0) return undefined;
  const element = isComplex(dtype) ? Math.floor(index / 2) : index;
  return handle.numDims === 0 ? String(numbers[index]) : `${numbers[index]} at ${positionOf(element, handle.shape)}`;
}

class NumericsCheck {
  /** The functions being run, outermost first. */
  readonly #callers: string[] = [];

  constructor(
    private readonly inner: ImmediateExecutionContext,
    private readonly isFault: IsFault,
  ) {}

  execute(operation: CustomOperation, placement: ForwardingPlacement): Handle[] {
    const control = asControlOp(operation);
    if (control !== undefined) {
      return expand(control, operation.inputs, {
        read: (condition) => condition.resolve(),
        call: (fn, args) => this.#inside(fn.name, () => fn.inline(placement, args) as Handle[]),
      });
    }
    const inputs = unwrapInputs(operation, placement);
    const outputs = operation.run(inputs, this.inner);
    try {
      for (const [index, output] of outputs.entries()) this.#check(operation.name, inputs, `output ${index}`, output);
      if (outputs.length === 0) this.#checkVariables(operation.name, inputs);
    } catch (error) {
      unrefAll(outputs);
      throw error;
    }
    return outputs.map((output) => wrapForwarded(placement, output));
  }

  #inside(name: string, run: () => Handle[]): Handle[] {
    this.#callers.push(name);
    try {
      return run();
    } finally {
      this.#callers.pop();
    }
  }

  /** The results of an update are in its variables. */
  #checkVariables(op: string, inputs: readonly Handle[]): void {
    for (const resource of inputs) {
      const variable = resource.payload;
      if (!(variable instanceof VariableResource) || !variable.isInitialized) continue;
      const [value] = executeOp(this.inner, 'ReadVariableOp', [resource], { dtype: variable.spec.dtype }) as Handle[];
      try {
        this.#check(op, inputs, `the variable '${variable.name}'`, value);
      } finally {
        value.unref();
      }
    }
  }

  #check(op: string, inputs: readonly Handle[], subject: string, result: Handle): void {
    const fault = firstFault(result, this.isFault);
    if (fault === undefined) return;
    const described = inputs.map((input, index) => {
      const earlier = firstFault(input, this.isFault);
      return `  input ${index}: ${formatType(input)}${earlier === undefined ? '' : `, which already has ${earlier}`}`;
    });
    const within = this.#callers.length === 0 ? '' : ` inside ${this.#callers.join(' > ')},`;
    const headline = `${op}: ${subject}, ${formatType(result)}, has ${fault}.`;
    const origin = `The op ran${within} from ${callerLine() ?? 'an unknown line'}`;
    throw invalidArgument([headline, ...described, origin].join('\n'));
  }
}

/** Runs each op in `inner`, and throws if it gives a NaN or an infinity. */
export function createNumericsDevice(
  inner: ImmediateExecutionContext,
  allowInfinity: boolean,
): CustomDevice<Forwarded> {
  const check = new NumericsCheck(inner, allowInfinity ? Number.isNaN : (value): boolean => !Number.isFinite(value));
  return { ...forwardedCopies(inner), execute: (operation, placement) => check.execute(operation, placement) };
}
