import type { Attrs } from '../attrs.js';
import type { AbstractContext } from '../context.js';
import { StatusError } from '../status.js';
import type { AbstractTensorHandle } from '../tensor-handle.js';

/** An op as it ran, which is all that its gradient may look at. The handles are only lent. */
export interface ForwardOperation {
  readonly opName: string;
  readonly inputs: readonly AbstractTensorHandle[];
  readonly outputs: readonly AbstractTensorHandle[];
  readonly attrs: Attrs;
  /** Inputs whose values the gradient never reads, so that it need not keep them alive. */
  readonly skipInputIndices: readonly number[];
}

/** The backward step of one recorded op. */
export interface GradientFunction {
  /**
   * Issues ops in `context` that turn the outputs' gradients into the inputs'. Null stands for zero, and the gradient
   * of an input that is not `needed` may be null too. Borrows `upstream`; the results are the caller's.
   */
  compute(
    context: AbstractContext,
    upstream: readonly (AbstractTensorHandle | null)[],
    needed: readonly boolean[],
  ): (AbstractTensorHandle | null)[];
  /** Lets go of the handles that it holds. */
  release(): void;
}

/** Makes the gradient of an op that has run. */
export interface GradientFactory {
  readonly skipInputIndices?: readonly number[];
  create(forward: ForwardOperation): GradientFunction;
}

/** For an op that has to run in another form to be differentiable, as a call does, to save its residuals. */
export interface GradientRecorder {
  /** Runs the op in `context`. `tracked` marks the inputs that a gradient may be asked for. */
  record(
    context: AbstractContext,
    request: Pick<ForwardOperation, 'opName' | 'inputs' | 'attrs'>,
    tracked: readonly boolean[],
    registry: GradientRegistry,
  ): { outputs: AbstractTensorHandle[]; gradient: GradientFunction };
}

/** `null` says that an op is not differentiable: gradients stop there. */
export type GradientRule = GradientFactory | GradientRecorder | null;

/** The rule that differentiates each op, by its name. */
export class GradientRegistry {
  readonly #rules = new Map<string, GradientRule>();
  readonly #builtIn: ((opName: string) => GradientRule | undefined) | undefined;

  /** @param builtIn Gives the rules that the registry starts with, each when it is first needed. */
  constructor(builtIn?: (opName: string) => GradientRule | undefined) {
    this.#builtIn = builtIn;
  }

  register(opName: string, rule: GradientRule): void {
    if (this.lookup(opName) !== undefined) throw new StatusError('ALREADY_EXISTS', `${opName} already has a gradient.`);
    this.#rules.set(opName, rule);
  }

  lookup(opName: string): GradientRule | undefined {
    let rule = this.#rules.get(opName);
    if (rule === undefined) {
      rule = this.#builtIn?.(opName);
      if (rule !== undefined) this.#rules.set(opName, rule);
    }
    return rule;
  }
}

/** Stands in for a gradient that could not be made, so that only asking for it fails. */
export function failingGradient(makeError: () => unknown): GradientFunction {
  return {
    compute(): never {
      throw makeError();
    },
    release(): void {},
  };
}

export function missingGradient(opName: string): GradientFunction {
  const advice = 'Wrap it in customGradient, or its input in stopGradient.';
  return failingGradient(() => new StatusError('NOT_FOUND', `${opName}: this op has no gradient. ${advice}`));
}
