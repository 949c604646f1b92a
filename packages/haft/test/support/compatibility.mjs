// What the files of fixtures/compatibility hold.

import { Adam, Dense, fit, meanSquaredError, RMSprop, SGD, TensorBoardWriter, tensor } from 'haft';

export const NUMBERS = {
  bool: [true, false],
  int8: [-128, 127],
  uint16: [0, 65535],
  int32: [[-(2 ** 31)], [7]],
  int64: [-(2n ** 63n), 2n ** 53n + 1n],
  float16: [0.5, 65504],
  bfloat16: [-1.5, 2 ** 100],
  float32: [
    [1, 2, 3],
    [-0, Infinity, 2 ** -10],
  ],
  float64: Math.PI,
  complex64: [{ re: 1, im: -2 }],
};

export const POINTS = { x: [1, 2, 3, 4], y: [3, 5, 7, 9] };
export const START = { slope: 0.5, bias: -1 };

export const OPTIMIZERS = {
  sgd: () => new SGD({ learningRate: 0.02, momentum: 0.5 }),
  adam: () => new Adam({ learningRate: 0.1, beta1: 0.5, beta2: 0.75, epsilon: 1e-9 }),
  rmsprop: () => new RMSprop({ learningRate: 0.1, rho: 0.75, epsilon: 1e-9 }),
};

export function line({ slope, bias } = START) {
  const model = new Dense(1, 1);
  model.kernel.assign([[slope]]);
  model.bias.assign([bias]);
  return model;
}

/** An epoch is two steps of two points. */
export function fitLine(model, options) {
  const data = { x: tensor(POINTS.x, { shape: [4, 1] }), y: tensor(POINTS.y, { shape: [4, 1] }) };
  const earlyStopping = { patience: 9, restoreBest: true };
  const fixed = { loss: meanSquaredError, batchSize: 2, shuffle: false, quiet: true, validation: data, earlyStopping };
  return fit(model, data, { ...fixed, ...options });
}

export async function writeEvents(folder) {
  const { now } = Date;
  Date.now = () => 1_000_000;
  const writer = new TensorBoardWriter(folder, { startStep: 1 });
  for (const step of [1, 2]) writer.scalars({ loss: 1 / step }, step);
  Date.now = now;
  await writer.flush();
}
