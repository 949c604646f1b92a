// Layers that arrange values or other layers, and have no weights of their own.

import { invalidArgument } from '@haft/core/internal';
import { mul, type Size, scope, sizeOf, type Tensor } from '@haft/tensor';
import { type Float, Layer } from '../module.js';

/** Merges all axes but the first. */
export class Flatten extends Layer {
  forward(x: Tensor): Float {
    return scope(() => {
      const sizes = Array.from({ length: x.rank - 1 }, (_, axis) => sizeOf(x, axis + 1));
      const multiply = (a: Size, b: Size): Size => (typeof a === 'number' && typeof b === 'number' ? a * b : mul(a, b));
      return x.reshape([sizeOf(x, 0), sizes.reduce(multiply, 1)]) as Float;
    });
  }
}

/** Feeds each layer's output to the next. */
export class Sequential extends Layer {
  readonly layers: readonly Layer[];

  constructor(layers: readonly Layer[]) {
    super();
    if (!Array.isArray(layers) || !layers.every((layer) => layer instanceof Layer)) {
      throw invalidArgument('Sequential: expected a list of layers.');
    }
    this.layers = [...layers];
  }

  forward(x: Tensor): Float {
    return scope(() => this.layers.reduce((value, layer) => layer.forward(value), x as Float));
  }
}
