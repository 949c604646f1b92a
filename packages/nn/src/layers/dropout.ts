import { type DropoutOptions, dropout, type Tensor } from '@haft/tensor';
import { checkOptions } from '@haft/tensor/internal';
import { checkRanges } from '../checks.js';
import { type Float, Layer } from '../module.js';

/** In training, zeroes each element with probability `rate` and scales the others up. Each call draws a new mask. */
export class Dropout extends Layer {
  readonly rate: number;
  readonly #noiseShape: DropoutOptions['noiseShape'];

  constructor(rate: number, options: Pick<DropoutOptions, 'noiseShape'> = {}) {
    super();
    checkRanges('Dropout', { rate }, 1);
    checkOptions('Dropout', options, ['noiseShape']);
    this.rate = rate;
    this.#noiseShape = options.noiseShape;
  }

  forward(x: Tensor): Float {
    return dropout(x as Float, this.rate > 0 && this.training ? this.rate : 0, { noiseShape: this.#noiseShape });
  }
}
