// Recurrent layers, with Keras's gate order and weights. Under `jit` a step is compiled once, for any length.

import { areCompatible, formatType, invalidArgument } from '@haft/core/internal';
import {
  concat,
  fill,
  list,
  rawOp,
  type Size,
  scope,
  shapeOf,
  sizeOf,
  Tensor,
  tensor,
  where,
  whileLoop,
  zeros,
} from '@haft/tensor';
import { checkOptions, describe, requireTensor, typeOf } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';
import { glorotUniform, type Initializer, orthogonal } from '../initializers.js';
import { type Float, Layer } from '../module.js';
import { asRows, checkInput } from './inputs.js';
import { createWeights, type LayerOptions, type Weights } from './weights.js';

/** The options of `LSTM` and `GRU`. */
export interface RecurrentOptions extends LayerOptions {
  /** Makes `forward` give every step's output, `[batch, length, hiddenSize]`, instead of only the last. */
  readonly returnSequences?: boolean;
  /** Reads from the last step to the first. Each output stays at the position of its input. */
  readonly reverse?: boolean;
  /** The default is `initializers.glorotUniform()`. */
  readonly kernelInitializer?: Initializer;
  /** The default is `initializers.orthogonal()`. */
  readonly recurrentInitializer?: Initializer;
}

/** What one call of a recurrent layer takes besides its input. */
export interface RecurrentCallOptions<State> {
  /** The state to start from, such as that of an earlier call. The default is zeros. */
  readonly state?: State;
  /** `[batch, length]` bools. A step that is false leaves the state as it is, and has an output of zeros. */
  readonly mask?: Tensor;
}

/** What a recurrent layer's `run` gives. */
export interface RecurrentResult<State> {
  /** `[batch, length, hiddenSize]`. */
  readonly outputs: Float;
  readonly state: State;
}

/** What a `GRU` carries from one step to the next. */
export type GRUState = { readonly hidden: Float };
/** What an `LSTM` carries from one step to the next. */
export type LSTMState = { readonly hidden: Float; readonly cell: Float };

const OPTIONS = ['returnSequences', 'reverse', 'kernelInitializer', 'recurrentInitializer', 'context'] as const;

abstract class Recurrent<State extends GRUState> extends Layer {
  readonly kernel: Weights;
  readonly recurrentKernel: Weights;
  readonly #owner: string;
  readonly #parts: readonly (keyof State & string)[];
  readonly #options: RecurrentOptions;

  /** @internal */
  protected constructor(
    cell: { owner: string; gates: number; parts: readonly (keyof State & string)[] },
    inputSize: number,
    hiddenSize: number,
    options: RecurrentOptions,
  ) {
    super();
    checkSizes(cell.owner, { inputSize, hiddenSize });
    checkOptions(cell.owner, options, OPTIONS);
    const { kernelInitializer = glorotUniform(), recurrentInitializer = orthogonal() } = options;
    const width = cell.gates * hiddenSize;
    this.kernel = createWeights('kernel', [inputSize, width], kernelInitializer, options);
    this.recurrentKernel = createWeights('recurrentKernel', [hiddenSize, width], recurrentInitializer, options);
    this.#owner = cell.owner;
    this.#parts = cell.parts;
    this.#options = { ...options };
  }

  /** From `[batch, length, inputSize]` to the last hidden state, or to all outputs with `returnSequences`. */
  forward(x: Tensor, options: RecurrentCallOptions<State> = {}): Float {
    return scope(() => {
      const { outputs, state } = this.#scan(x, options, this.#options.returnSequences === true);
      return outputs ?? state.hidden;
    });
  }

  /** Gives both the outputs and the last state, from which another call can go on. */
  run(x: Tensor, options: RecurrentCallOptions<State> = {}): RecurrentResult<State> {
    return scope(() => this.#scan(x, options, true) as RecurrentResult<State>);
  }

  /** The part of the gates that does not depend on the state, which is computed for all steps at once. */
  protected abstract project(rows: Float): Float;

  protected abstract step(projected: Float, state: State): State;

  #scan(x: Tensor, options: RecurrentCallOptions<State>, keepsOutputs: boolean): { outputs?: Float; state: State } {
    checkOptions(this.#owner, options, ['state', 'mask']);
    const [inputSize, width] = this.kernel.shape;
    const input = checkInput(this.#owner, x, ['batch', 'length', inputSize]);
    const { context } = input;
    const length = sizeOf(input, 1);
    const inputs = list.unstack(asRows(input.swapAxes(0, 1), inputSize, width, (rows) => this.project(rows)));
    const masks = options.mask && list.unstack(this.#checkMask(options.mask, input).transpose().expandDims(-1));
    const state = this.#startingState(options.state, input);
    const collected = keepsOutputs ? [list.reserve(length, { shape: state.hidden.partialShape, context })] : [];

    type Loop = { count: Tensor<'int32'>; state: GRUState; collected: Tensor<'variant'>[] };
    const advance = ({ count, state: before, collected: lists }: Loop): Loop => {
      const position: Size = this.#options.reverse
        ? count
            .add(1)
            .neg()
            .add(length as Tensor<'int32'>)
        : count;
      const after = this.step(list.get(inputs, position), before as State);
      const isKept = masks && list.get(masks, position);
      const kept = (part: keyof State): Float =>
        isKept ? where(isKept, after[part] as Float, (before as State)[part] as Float) : (after[part] as Float);
      const output = (): Float => (isKept ? where(isKept, after.hidden, 0) : after.hidden);
      return {
        count: count.add(1),
        state: this.#stateOf(kept),
        collected: lists.map((each) => list.set(each, position, output())),
      };
    };
    const start: Loop = { count: tensor(0, { dtype: 'int32', context }), state, collected };
    const end = whileLoop<Loop>(({ count }) => count.less(length as Tensor<'int32'>), advance, start);
    // The shape is given, because an empty list cannot tell it.
    const [outputs] = end.collected.flatMap((each) =>
      rawOp('TensorListStack', [each, shapeOf(state.hidden)], { element_dtype: 'float32' }),
    );
    return { outputs: outputs?.swapAxes(0, 1) as Float | undefined, state: end.state as State };
  }

  #stateOf(make: (part: keyof State & string) => Float): State {
    return Object.fromEntries(this.#parts.map((part) => [part, make(part)])) as State;
  }

  #startingState(given: State | undefined, input: Float): State {
    const [hiddenSize] = this.recurrentKernel.shape;
    if (given === undefined)
      return this.#stateOf(() => zeros([sizeOf(input, 0), hiddenSize], { context: input.context }));
    const shape = [input.partialShape?.[0] ?? null, hiddenSize];
    return this.#stateOf((part) => {
      const value = given?.[part];
      if (value instanceof Tensor && value.dtype === 'float32' && areCompatible(value.partialShape, shape))
        return value;
      const [expected, actual] = [formatType({ dtype: 'float32', shape }), value instanceof Tensor && typeOf(value)];
      throw invalidArgument(`${this.#owner}: state.${part} must be ${expected}, not ${actual || describe(value)}.`);
    });
  }

  #checkMask(mask: Tensor, input: Float): Tensor {
    const shape = input.partialShape?.slice(0, 2) ?? null;
    if (requireTensor(mask, this.#owner).dtype === 'bool' && areCompatible(mask.partialShape, shape)) return mask;
    throw invalidArgument(`${this.#owner}: mask must be ${formatType({ dtype: 'bool', shape })}, not ${typeOf(mask)}.`);
  }
}

/** Long short-term memory. The gates are input, forget, candidate and output; the forget gate's bias starts at 1. */
export class LSTM extends Recurrent<LSTMState> {
  readonly bias: Weights;

  constructor(inputSize: number, hiddenSize: number, options: RecurrentOptions = {}) {
    super({ owner: 'LSTM', gates: 4, parts: ['hidden', 'cell'] }, inputSize, hiddenSize, options);
    const remembering: Initializer = (_, place) => concat([0, 1, 0, 0].map((bias) => fill([hiddenSize], bias, place)));
    this.bias = createWeights('bias', [4 * hiddenSize], remembering, options);
  }

  protected project(rows: Float): Float {
    return rows.matmul(this.kernel).add(this.bias);
  }

  protected step(projected: Float, state: LSTMState): LSTMState {
    const [input, forget, candidate, output] = state.hidden.matmul(this.recurrentKernel).add(projected).split(4, -1);
    const cell = forget.sigmoid().mul(state.cell).add(input.sigmoid().mul(candidate.tanh()));
    return { hidden: output.sigmoid().mul(cell.tanh()), cell };
  }
}

/** A gated recurrent unit. The gates are update, reset and candidate, and the reset applies after the product. */
export class GRU extends Recurrent<GRUState> {
  /** `[2, 3 * hiddenSize]`: for the input, and for the state. */
  readonly bias: Weights;

  constructor(inputSize: number, hiddenSize: number, options: RecurrentOptions = {}) {
    super({ owner: 'GRU', gates: 3, parts: ['hidden'] }, inputSize, hiddenSize, options);
    this.bias = createWeights('bias', [2, 3 * hiddenSize], zeros, options);
  }

  protected project(rows: Float): Float {
    return rows.matmul(this.kernel).add(this.bias.slice(0));
  }

  protected step(projected: Float, { hidden }: GRUState): GRUState {
    const fromInput = projected.split(3, -1);
    const fromState = hidden.matmul(this.recurrentKernel).add(this.bias.slice(1)).split(3, -1);
    const [update, reset] = [0, 1].map((gate) => fromInput[gate].add(fromState[gate]).sigmoid());
    const candidate = fromInput[2].add(reset.mul(fromState[2])).tanh();
    return { hidden: candidate.add(update.mul(hidden.sub(candidate))) };
  }
}
