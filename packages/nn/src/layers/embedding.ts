import { invalidArgument, isInteger } from '@haft/core/internal';
import { scope, type Tensor } from '@haft/tensor';
import { checkOptions, requireTensor, typeOf } from '@haft/tensor/internal';
import { checkSizes } from '../checks.js';
import { type Initializer, uniform } from '../initializers.js';
import { type Float, Layer } from '../module.js';
import { asRows, checkInput } from './inputs.js';
import { createWeights, type LayerOptions, type Weights } from './weights.js';

/** The options of `Embedding`. */
export interface EmbeddingOptions extends LayerOptions {
  /** The default is `initializers.uniform(0.05)`. */
  readonly initializer?: Initializer;
}

/** A vector for each of `count` ids, from integers of any shape to `[…shape, size]`. An id out of range throws. */
export class Embedding extends Layer {
  readonly table: Weights;

  constructor(count: number, size: number, options: EmbeddingOptions = {}) {
    super();
    checkSizes('Embedding', { count, size });
    checkOptions('Embedding', options, ['initializer', 'context']);
    this.table = createWeights('table', [count, size], options.initializer ?? uniform(), options);
  }

  forward(ids: Tensor): Float {
    const { dtype } = requireTensor(ids, 'Embedding');
    if (!isInteger(dtype)) {
      throw invalidArgument(
        `Embedding: expected integer ids, not ${typeOf(ids)}. Convert them with ids.cast('int32').`,
      );
    }
    return scope(() => this.table.gather(dtype === 'int32' || dtype === 'int64' ? ids : ids.cast('int64')));
  }

  /** The product of `[…batch, size]` with every id's vector: an output layer that is tied to this one. */
  logits(x: Tensor): Float {
    const [count, size] = this.table.shape;
    const input = checkInput('Embedding', x, ['…', size]);
    return scope(() => asRows(input, size, count, (rows) => rows.matmul(this.table, { transposeB: true })));
  }
}
