// The networks that exports are tried on.

import * as haft from 'haft';
import { Conv2D, Dense, Dropout, Flatten, MaxPool2D, relu, Sequential } from 'haft';

/** That of the MNIST example, and of the benchmark's `cnn`. */
export function mnistNetwork() {
  return new Sequential([
    new Conv2D(1, 32, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D({ size: 2 }),
    new Conv2D(32, 64, { kernelSize: 3, padding: 'same', activation: relu }),
    new MaxPool2D({ size: 2 }),
    new Flatten(),
    new Dense(7 * 7 * 64, 128, { activation: relu }),
    new Dense(128, 10),
  ]);
}

function tokens(batch: number, length: number) {
  return haft.randomUniform([batch, length], { dtype: 'int32', min: 0, max: 50, seed: batch });
}

/** Each makes a model, and says what it takes. */
export const NETWORKS = {
  'the MNIST network': {
    make: mnistNetwork,
    spec: { dtype: 'float32', shape: [null, 28, 28, 1] },
    example: (batch) => haft.randomUniform([batch, 28, 28, 1], { seed: batch }),
  },
  'an LSTM': {
    make: () =>
      new Sequential([
        new haft.Embedding(50, 8),
        new haft.LSTM(8, 16, { returnSequences: true }),
        new Dropout(0.5),
        new haft.GRU(16, 8, { reverse: true }),
        new haft.BatchNorm(8),
        new Dense(8, 3),
      ]),
    spec: { dtype: 'int32', shape: [null, null] },
    example: (batch) => tokens(batch, 4 + batch),
  },
  'a transformer': {
    make: () =>
      new Sequential([
        new haft.Embedding(50, 16),
        new haft.TransformerBlock(16, { heads: 4, causal: true, dropout: 0.1 }),
        new haft.TransformerBlock(16, { heads: 2, rotary: true }),
        new haft.LayerNorm(16),
        new Dense(16, 50),
      ]),
    spec: { dtype: 'int32', shape: [null, null] },
    example: (batch) => tokens(batch, 4 + batch),
  },
};
