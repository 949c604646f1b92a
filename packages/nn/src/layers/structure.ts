// Layers that arrange values or other layers, and have no weights of their own.

import { invalidArgument } from '@haft/core/internal';
import { scope, type Tensor } from '@haft/tensor';
import { describe, requireTensor } from '@haft/tensor/internal';
import { type Float, Layer } from '../module.js';
import { productOf, sizesOf } from './inputs.js';
import type { Activation } from './weights.js';

/** Merges all axes but the first. */
export class Flatten extends Layer {
  forward(x: Tensor): Float {
    return scope(() => {
      const [batch = 1, ...rest] = sizesOf(requireTensor(x, 'Flatten'));
      return x.reshape([batch, productOf(rest)]) as Float;
    });
  }
}

/** Feeds each step's output to the next. A step is a layer, or a function such as `relu`. */
export class Sequential extends Layer {
  readonly layers: readonly (Layer | Activation)[];

  constructor(layers: readonly (Layer | Activation)[]) {
    super();
    if (!Array.isArray(layers))
      throw invalidArgument(`Sequential: expected a list of layers, not ${describe(layers)}.`);
    for (const [index, step] of layers.entries()) {
      if (step?.prototype instanceof Layer) {
        throw invalidArgument(`Sequential: step ${index} is the class ${step.name}. Write new ${step.name}(…).`);
      }
      if (step instanceof Layer || typeof step === 'function') continue;
      throw invalidArgument(`Sequential: step ${index} must be a layer or a function, not ${describe(step)}.`);
    }
    this.layers = [...layers];
  }

  forward(x: Tensor): Float {
    return scope(() =>
      this.layers.reduce<Float>(
        (value, step) => (step instanceof Layer ? step.forward(value) : step(value)),
        x as Float,
      ),
    );
  }
}
