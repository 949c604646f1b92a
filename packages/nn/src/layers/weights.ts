// What layers with weights share.

import { formatShape, invalidArgument } from '@haft/core/internal';
import { type Context, rawOp, type Shape, scope, Tensor, type Variable, variable, zeros } from '@haft/tensor';
import { describe, typeOf } from '@haft/tensor/internal';
import { checkFunctions } from '../checks.js';
import { glorotUniform, type Initializer } from '../initializers.js';
import { type Float, Layer } from '../module.js';

/** A function that a layer applies to its result, such as `relu`. */
export type Activation = (x: Float) => Float;
export type Weights = Variable<'float32'>;

export interface LayerOptions {
  /** Where the variables live. The default is the default context. */
  readonly context?: Context;
}

export interface KernelOptions extends LayerOptions {
  /** Applied last, such as `relu`. The default is none. */
  readonly activation?: Activation;
  /** The default is true. */
  readonly useBias?: boolean;
  /** The default is `initializers.glorotUniform()`. */
  readonly kernelInitializer?: Initializer;
  /** The default is `zeros`. */
  readonly biasInitializer?: Initializer;
}

export const KERNEL_OPTIONS = ['activation', 'useBias', 'kernelInitializer', 'biasInitializer', 'context'] as const;

export function createWeights(
  name: string,
  shape: Shape,
  initializer: Initializer,
  { context, trainable }: LayerOptions & { readonly trainable?: boolean },
): Weights {
  const subject = `the initializer of ${name}`;
  const example = 'initializers.heNormal()';
  checkFunctions('Cannot make a layer', { [subject]: initializer }, example);
  return scope(() => {
    const value = initializer(shape, { context });
    const [expected, actual] = [`float32${formatShape(shape)}`, value instanceof Tensor ? typeOf(value) : undefined];
    if (actual === expected) return variable(value, { name, context, trainable });
    throw invalidArgument(
      `Cannot make a layer: ${subject} must give ${expected}, as ${example} does, not ${actual ?? describe(value)}.`,
    );
  });
}

/** A layer that applies a kernel, adds a bias and activates. */
export abstract class KernelLayer extends Layer {
  readonly kernel: Weights;
  readonly bias: Weights | undefined;
  readonly #activation: Activation | undefined;

  /** @internal */
  protected constructor(owner: string, kernelShape: Shape, outputSize: number, options: KernelOptions) {
    super();
    const { activation, useBias = true, kernelInitializer = glorotUniform(), biasInitializer = zeros } = options;
    checkFunctions(owner, { activation }, 'relu');
    this.#activation = activation;
    this.kernel = createWeights('kernel', kernelShape, kernelInitializer, options);
    this.bias = useBias ? createWeights('bias', [outputSize], biasInitializer, options) : undefined;
  }

  protected addBias(x: Float): Float {
    return this.bias === undefined ? x : (rawOp('BiasAdd', [x, this.bias])[0] as Float);
  }

  protected activate(x: Float): Float {
    return this.#activation === undefined ? x : this.#activation(x);
  }
}
