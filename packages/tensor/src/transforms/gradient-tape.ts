import { type AbstractContext, type AbstractTensorHandle, Tape } from '@haft/core';
import { invalidArgument, isDifferentiable, unrefAll } from '@haft/core/internal';
import { defaultContext } from '../execution/contexts.js';
import { contextOf, liveHandle, withHandles } from '../execution/dispatch.js';
import { requireTensor } from '../execution/operands.js';
import { currentScope } from '../execution/scope.js';
import { activeContext, type Recording, state, withState } from '../execution/state.js';
import { checkGradient, requireOptions } from '../support/checks.js';
import { Tensor } from '../tensor.js';
import type { Variable } from '../variable.js';
import { requireFunction, requireSynchronous } from './callbacks.js';

/** The options of `GradientTape`. */
export interface GradientTapeOptions {
  /** Lets `gradient` be called more than once. The tape then holds its tensors until it is disposed. */
  readonly persistent?: boolean;
  /** Whether each trainable variable that is read gets watched. The default is true. */
  readonly watchVariables?: boolean;
}

function contextFor(handle: AbstractTensorHandle): AbstractContext {
  return activeContext(contextOf(handle) ?? state.trace?.context ?? defaultContext());
}

/** Records ops so that they can be differentiated. `grad` and `vjp` are simpler ways to use one. Tapes nest. */
export class GradientTape implements Disposable {
  readonly #tape: Tape;
  readonly #recording: Recording;
  readonly #variables = new Set<Variable>();
  #isDisposed = false;

  constructor(options: GradientTapeOptions = {}) {
    requireOptions(options, 'GradientTape');
    const { persistent = false, watchVariables = true } = options;
    this.#tape = new Tape(persistent);
    const onVariable = (variable: Variable): void => {
      if (!variable.trainable || variable.isDisposed || !isDifferentiable(variable.dtype)) return;
      this.#variables.add(variable);
      this.#tape.watch(variable.handle);
    };
    this.#recording = { tape: this.#tape, onVariable: watchVariables ? onVariable : undefined };
    currentScope()?.add(this);
  }

  /** The trainable variables that have been used while recording, in order of first use. */
  get variables(): Variable[] {
    return [...this.#variables];
  }

  get isDisposed(): boolean {
    return this.#isDisposed;
  }

  /** Makes tensors or variables sources, whose gradients can be asked for. Only their later uses count. */
  watch(...sources: readonly Tensor[]): void {
    for (const source of sources) this.#tape.watch(liveHandle(requireTensor(source, 'watch'), 'watch'));
  }

  /** Runs `callback`, which must be synchronous, and records its ops. It may be called several times. */
  record<T>(callback: () => T): T {
    requireFunction(callback, 'record');
    const recordings = [...this.#others(), this.#recording];
    return requireSynchronous(withState({ trace: state.trace, recordings }, callback), 'gradient');
  }

  /**
   * The gradient of the sum of all targets by each source, or null where they do not depend on it. `seeds` weight the
   * targets, element by element; a null seed leaves its target out.
   */
  gradient(
    targets: Tensor | readonly Tensor[],
    sources: readonly Tensor[],
    seeds?: readonly (Tensor | null)[],
  ): (Tensor | null)[] {
    const op = 'gradient';
    const outputs = [targets].flat().map((target) => requireTensor(target, op));
    if (!Array.isArray(sources)) throw invalidArgument(`${op}: the sources must be a list of tensors.`);
    if (seeds !== undefined && seeds?.length !== outputs.length) {
      throw invalidArgument(
        `${op}: expected a list with a gradient or null for each of the ${outputs.length} outputs.`,
      );
    }
    const live = [...outputs.keys()].filter((index) => seeds?.[index] !== null);
    const given = seeds === undefined ? [] : live.map((index) => requireTensor(seeds[index] as Tensor, op));
    for (const [position, seed] of given.entries()) {
      checkGradient(`${op}: output ${live[position]}`, outputs[live[position]], seed);
    }
    const handlesOf = (tensors: readonly Tensor[]): AbstractTensorHandle[] =>
      tensors.map((tensor) => liveHandle(requireTensor(tensor, op), op));
    // A variable that is itself a target has to be read on this tape.
    const targetHandles = this.record(() =>
      withHandles(
        op,
        live.map((index) => outputs[index]),
        undefined,
        (_, handles) => handles.map((each) => each.ref()),
      ),
    );
    try {
      const gradients = withState({ trace: state.trace, recordings: this.#others() }, () =>
        withHandles(op, given, outputs[0]?.context, (_, seedHandles) =>
          this.#tape.computeGradient(contextFor, targetHandles, handlesOf(sources), seedHandles),
        ),
      );
      return gradients.map((gradient) => gradient && new Tensor(gradient));
    } finally {
      unrefAll(targetHandles);
    }
  }

  /** Frees what the tape holds. A scope does this too. */
  dispose(): void {
    this.#isDisposed = true;
    this.#tape.release();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #others(): Recording[] {
    return state.recordings.filter((recording) => recording !== this.#recording);
  }
}
