// Trains on batches of 8 over all ranks. Arguments: a folder for checkpoints, and the step at which rank 1 is killed.

import { join } from 'node:path';
import { DataParallel, init } from '@haft/distributed';
import { Adam, Dense, fit, meanSquaredError, Sequential, SGD } from '@haft/nn';
import { jit, randomNormal, scope, setSeed, tanh, variableGrads } from '@haft/tensor';
import { failureOf, report } from './report.mjs';

const [folder, fatalStep] = process.argv.slice(2);
const world = await init();
const batches = [0, 1, 2, 3].map((seed) =>
  world.shard({ x: randomNormal([8, 3], { seed }), y: randomNormal([8, 2], { seed: 10 + seed }) }),
);
const weightsOf = (model) => model.parameters().flatMap((weights) => Array.from(weights.dataSync()));
const lossOf = (model, { x, y }) => meanSquaredError(model.forward(x), y);
// A lone process is the reference, and so goes without the wrapper.
const wrap = (optimizer) => (world.size === 1 ? optimizer : new DataParallel(optimizer, world));

function createModel() {
  setSeed(world.rank);
  return new Sequential([new Dense(3, 5, { activation: tanh }), new Dense(5, 2)]);
}

function* pass(epoch) {
  for (const [index, batch] of batches.entries()) {
    if (world.rank === 1 && 4 * epoch + index === Number(fatalStep)) process.kill(process.pid, 'SIGKILL');
    yield batch;
  }
}

const found = { initial: weightsOf(createModel()) };
const options = { loss: meanSquaredError, epochs: 3, checkpoint: join(folder, 'run.safetensors'), checkpointEvery: 3 };
const fitted = createModel();
await fit(fitted, pass, { ...options, optimizer: wrap(new Adam({ learningRate: 0.05 })) });
found.fit = weightsOf(fitted);

const [minimized, sgd] = [createModel(), wrap(new SGD({ learningRate: 0.1, momentum: 0.9 }))];
for (const batch of batches) await scope(async () => sgd.minimize(() => lossOf(minimized, batch)));
found.minimize = weightsOf(minimized);

const [applied, adam] = [createModel(), wrap(new Adam({ learningRate: 0.05 }))];
const gradientsOf = jit((batch) => variableGrads(() => lossOf(applied, batch)).grads);
await adam.synchronize?.(applied);
for (const batch of batches) await adam.apply(gradientsOf(batch));
found.apply = weightsOf(applied);

if (world.size > 1) {
  const again = (data, more) =>
    failureOf(fit(createModel(), data, { optimizer: wrap(new Adam()), quiet: true, ...more }));
  found.unevenData = await again(batches.slice(world.rank), { loss: meanSquaredError });
  const checkpoint = world.rank === 0 ? options.checkpoint : join(folder, 'elsewhere');
  found.unsharedFolder = await again(pass, { ...options, checkpoint });
}
report(world.rank, found);
