import { avgPool1d, avgPool2d, maxPool1d, maxPool2d, type PoolOptions, type Tensor } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';
import { type Float, Layer } from '../module.js';
import { checkInput } from './inputs.js';

/** The default window is 2 along each spatial axis. */
abstract class WindowPool extends Layer {
  protected readonly window: PoolOptions;

  constructor(options: PoolOptions = { size: 2 }) {
    super();
    checkOptions(new.target.name, options, ['size', 'strides', 'padding']);
    checkSizes(new.target.name, { size: options.size, strides: options.strides ?? 1 });
    this.window = { ...options };
  }
}

const SEQUENCES = ['batch', 'length', 'channels'];
const IMAGES = ['batch', 'height', 'width', 'channels'];

/** The largest value in each window of a sequence. */
export class MaxPool1D extends WindowPool {
  forward(x: Tensor): Float {
    return maxPool1d(checkInput('MaxPool1D', x, SEQUENCES), this.window);
  }
}

/** The mean of each window of a sequence. */
export class AvgPool1D extends WindowPool {
  forward(x: Tensor): Float {
    return avgPool1d(checkInput('AvgPool1D', x, SEQUENCES), this.window);
  }
}

/** The largest value in each window of an image. */
export class MaxPool2D extends WindowPool {
  forward(x: Tensor): Float {
    return maxPool2d(checkInput('MaxPool2D', x, IMAGES), this.window);
  }
}

/** The mean of each window of an image. */
export class AvgPool2D extends WindowPool {
  forward(x: Tensor): Float {
    return avgPool2d(checkInput('AvgPool2D', x, IMAGES), this.window);
  }
}

function spatialAxes(owner: string, x: Tensor): number[] {
  const { rank } = checkInput(owner, x, ['…', ...SEQUENCES]);
  return Array.from({ length: rank - 2 }, (_, axis) => axis + 1);
}

/** The largest value of each channel, from `[batch, …spatial, channels]` to `[batch, channels]`. */
export class GlobalMaxPool extends Layer {
  forward(x: Tensor): Float {
    const axes = spatialAxes('GlobalMaxPool', x);
    return (x as Float).max(axes);
  }
}

/** The mean of each channel, from `[batch, …spatial, channels]` to `[batch, channels]`. */
export class GlobalAvgPool extends Layer {
  forward(x: Tensor): Float {
    const axes = spatialAxes('GlobalAvgPool', x);
    return (x as Float).mean(axes);
  }
}
