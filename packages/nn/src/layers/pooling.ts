import { avgPool2d, maxPool2d, type PoolOptions, type Tensor } from '@haft/tensor';
import { type Float, Layer } from '../module.js';

/** The largest value in each window of an image. */
export class MaxPool2D extends Layer {
  constructor(private readonly options: PoolOptions = { size: 2 }) {
    super();
  }

  forward(x: Tensor): Float {
    return maxPool2d(x as Float, this.options);
  }
}

/** The mean of each window of an image. */
export class AvgPool2D extends Layer {
  constructor(private readonly options: PoolOptions = { size: 2 }) {
    super();
  }

  forward(x: Tensor): Float {
    return avgPool2d(x as Float, this.options);
  }
}
