import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { toStableHlo } from '@haft/backend-mlir';
import { tensorsIn } from '@haft/tensor/internal';
import { Adam, crossEntropy, randomNormal, randomUniform, setSeed } from 'haft';
import { expect, test } from 'vitest';
import { PROGRAMS } from '../../../packages/backend-mlir/test/support/programs.js';
import { readFixture } from '../../../packages/formats/test/support/checkpoints.js';
import { readValues } from '../../../packages/formats/test/support/models.js';
import { mnistNetwork } from '../../../packages/haft/test/support/networks.js';
import { problemsInXla } from '../support/modules.js';
import { encode, encodeAll } from '../support/python.js';

const BIN = fileURLToPath(new URL('../../../packages/haft/bin/haft.js', import.meta.url));

function encodeList(tensors) {
  return Promise.all(tensors.map(encode));
}

/** XLA is given the variables once, and feeds each run what the one before gave for them. */
async function checkOf(name, { fn, runs, options }) {
  const module = toStableHlo(fn, runs[0], options);
  const variables = options?.variables ?? [];
  const stored = await Promise.all(runs.map(encodeList));
  stored[0].push(...(await encodeList(variables)));
  const expected = [];
  for (const args of runs) expected.push(await encodeList([...tensorsIn(fn(...args)), ...variables]));
  return { name, request: { module, runs: stored, carried: variables.length }, expected };
}

test('XLA runs loops, branches, lists, gradients and variables', async () => {
  const checks = [];
  for (const [name, make] of Object.entries(PROGRAMS)) checks.push(await checkOf(name, make()));
  expect(await problemsInXla(checks)).toEqual([]);
});

test('XLA trains the cnn as Haft does', async () => {
  setSeed(1);
  // At Adam's usual epsilon, rounding decides which way a weight moves if its gradient is near zero.
  const [model, adam] = [mnistNetwork(), new Adam({ learningRate: 1e-2, epsilon: 1e-2 })];
  const fn = (x, y) => adam.minimize(() => crossEntropy(model.forward(x), y));
  const runs = [1, 2, 3].map((seed) => [
    randomNormal([16, 28, 28, 1], { seed }),
    randomUniform([16], { seed, min: 0, max: 10, dtype: 'int32' }),
  ]);
  const variables = [...model.namedVariables().values(), ...adam.namedVariables(model).values()];
  const withConstants = toStableHlo(fn, runs[0]);
  const check = await checkOf('with variables', { fn, runs, options: { variables } });
  const request = { module: withConstants, runs: [await encodeList(runs[0])] };
  const firstLoss = { name: 'with constants', request, expected: [check.expected[0].slice(0, 1)] };
  expect(await problemsInXla([check, firstLoss])).toEqual([]);
});

const KERAS_MODELS = ['mlp', 'cnn-batchnorm', 'mobilenet-block', 'unet', 'lstm', 'bigru-masked', 'transformer'];

test('XLA gives TensorFlow’s answers for the Keras models that haft export converts', async () => {
  const checks = [];
  for (const name of KERAS_MODELS) {
    const { folder, path, runs, rtol, atol } = readFixture(`keras-${name}`);
    const [inputs, outputs] = await Promise.all(
      [runs[0].inputs, runs[0].outputs].map(async (files) => encodeAll(await readValues(folder, files))),
    );
    const shapes = Object.entries(inputs).map(([input, { shape }]) => `--shape=${input}=${shape}`);
    const args = [BIN, 'export', join(folder, path), '--stablehlo', '--json', '-s', runs[0].signature, ...shapes];
    const exported = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 }));
    const request = { module: exported.module, runs: [exported.arguments.map((arg) => inputs[arg.name])] };
    checks.push({ name, request, expected: [exported.results.map((result) => outputs[result])], rtol, atol });
  }
  expect(await problemsInXla(checks)).toEqual([]);
});
