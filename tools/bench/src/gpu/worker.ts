// Haft's side of the protocol in ../worker.ts, on a GPU. It checks each workload's answer before it is timed.

import { cuda } from '@haft/backend-cuda';
import { fallbackCount } from '@haft/compiler/internal';
import { exitWith, Failure } from '@haft/scripts/failure';
import {
  Adam,
  createContext,
  crossEntropy,
  jit,
  type Layer,
  randomNormal,
  randomUniform,
  scope,
  setDefaultContext,
  type Tensor,
} from 'haft';
import { geluChain, plainGelu } from '../haft/chain.js';
import { dispatch } from '../haft/dispatch.js';
import { CLASSES, cnnModel, mlpModel, plainCrossEntropy } from '../haft/training.js';
import { expectAllClose, expectClose, type Workload } from '../haft/workload.js';
import { serve } from '../serve.js';
import { Gpt, resnet50 } from './models.js';
import type { Assignment, GpuWorkloadName } from './workloads.js';

const { workload, sizes, tf32 }: Assignment = JSON.parse(process.argv[2]);
const TOLERANCE = tf32 ? 2e-2 : 1e-3;
const CHECKED_STEPS = 20;
const CHECKED_ELEMENTS = 4096;

function lastElements(x: Tensor, count: number): Float32Array {
  return scope(() => x.reshape([-1, count]).slice(-1).cast('float32').dataSync());
}

function matmul(dtype: 'float32' | 'bfloat16'): Workload {
  const size = sizes.matrix;
  // The scale keeps the product's entries near 1.
  const [a, b] = [1, 2].map((seed) =>
    scope(() =>
      randomNormal([size, size], { seed })
        .div(size ** 0.25)
        .cast(dtype),
    ),
  );

  function check(): void {
    const [row, right] = [lastElements(a, size), b.dataSync()];
    const expected = new Float64Array(size);
    for (let k = 0; k < size; k++) {
      for (let column = 0; column < size; column++) expected[column] += row[k] * right[k * size + column];
    }
    expectAllClose('the last row', lastElements(a.matmul(b), size), expected, dtype === 'float32' ? TOLERANCE : 2e-2);
  }

  return { check, run: () => a.matmul(b).dispose() };
}

function chain(): Workload {
  const input = randomNormal([sizes.chain], { seed: 1 });
  const gelu = jit(geluChain);

  function check(): void {
    const expected = lastElements(input, CHECKED_ELEMENTS).map(plainGelu);
    expectAllClose('the result', lastElements(gelu(input), CHECKED_ELEMENTS), expected, 1e-5);
  }

  return { check, run: () => gelu(input).dispose() };
}

function integers(shape: readonly number[], max: number, seed: number): Tensor<'int32'> {
  return randomUniform(shape, { seed, min: 0, max, dtype: 'int32' });
}

function training(model: Layer, inputs: Tensor, labels: Tensor<'int32'>): Workload {
  const adam = new Adam({ learningRate: 1e-3 });
  const step = jit((x: Tensor, y: Tensor<'int32'>) => adam.minimize(() => crossEntropy(model.forward(x), y)));
  const run = (): number => scope(() => step(inputs, labels).item());

  function check(): void {
    const logits = scope(() => model.forward(inputs).dataSync());
    const losses = Array.from({ length: CHECKED_STEPS }, run);
    expectClose('the first loss', losses[0], plainCrossEntropy(logits, labels.dataSync()), TOLERANCE);
    if (!(Math.min(...losses) < losses[0])) throw new Failure(`Wrong answer: the loss never fell: ${losses}.`);
  }

  return { check, run };
}

function classifying(model: Layer, shape: readonly number[]): Workload {
  return training(model, randomNormal(shape, { seed: 1 }), integers([shape[0]], CLASSES, 2));
}

function gpt(): Workload {
  const [tokens, targets] = [3, 4].map((seed) =>
    integers([sizes.gptBatch, sizes.gpt.length], sizes.gpt.vocabulary, seed),
  );
  return training(new Gpt(sizes.gpt), tokens, targets);
}

/** Eager ops run one by one, so they share no fused kernel with the jitted ones. */
function resnet(batch: number): Workload {
  const model = resnet50(sizes.resnetWidth);
  const images = randomNormal([batch, sizes.resnetImage, sizes.resnetImage, 3], { seed: 1 });
  const forward = jit((x: Tensor) => model.forward(x));

  function check(): void {
    expectAllClose('the logits', forward(images).dataSync(), model.forward(images).dataSync(), TOLERANCE);
  }

  return { check, run: () => forward(images).dispose() };
}

const IMPLEMENTATIONS: Record<GpuWorkloadName, () => Workload> = {
  dispatch,
  matmul: () => matmul('float32'),
  matmul_bf16: () => matmul('bfloat16'),
  chain,
  mlp: () => classifying(mlpModel(), [sizes.mlpBatch, 784]),
  cnn: () => classifying(cnnModel(), [sizes.cnnBatch, 28, 28, 1]),
  gpt,
  resnet50: () => resnet(1),
  resnet50_64: () => resnet(sizes.resnetBatch),
};

async function main(): Promise<number> {
  const device = cuda({ tf32 });
  setDefaultContext(createContext({ device }));
  const { check, run } = IMPLEMENTATIONS[workload]();
  scope(check);
  device.trim();

  function runAndWait(): void {
    run();
    device.synchronize();
  }

  function expectNoFallback(): void {
    if (fallbackCount() > 0) throw new Failure(`${workload} fell back to the CPU ${fallbackCount()} times.`);
  }

  await serve(`Haft on Node ${process.versions.node}`, runAndWait, expectNoFallback);
  return 0;
}

await exitWith(main);
