// A run that is stopped and resumed gives, bit for bit, what an unbroken one gives.

import { join } from 'node:path';
import {
  AdamW,
  BatchNorm,
  createContext,
  Dataset,
  Dense,
  Dropout,
  fit,
  meanSquaredError,
  metrics,
  randomNormal,
  Sequential,
  schedules,
  setSeed,
} from 'haft';
import { describe, expect, test } from 'vitest';
import { failure, scratch } from '../../formats/test/support/files.js';
import { runScript } from '../../haft/test/support/script.js';
import { values } from '../../haft/test/support/values.js';

const rows = { x: randomNormal([12, 3], { seed: 1 }), y: randomNormal([12], { seed: 2 }) };

function* noisy() {
  for (let i = 0; i < 3; i++) yield { x: randomNormal([4, 3]), y: randomNormal([4]) };
}

/** Four epochs of three steps. Only a run's first part has the seed. */
async function train(data, { seed = 99, stopsAt = Infinity, context = undefined, ...options }) {
  setSeed(seed);
  const model = new Sequential([
    new Dense(3, 8, { context }),
    new BatchNorm(8, { context }),
    new Dropout(0.3),
    new Dense(8, 1, { context }),
  ]);
  const optimizer = new AdamW({ learningRate: schedules.cosine({ from: 0.3, steps: 12 }), clipGlobalNorm: 1 });
  const signal = Object.defineProperty(new AbortController().signal, 'aborted', {
    get: () => optimizer.steps >= stopsAt,
  });
  const history = await fit(model, data, {
    optimizer,
    loss: meanSquaredError,
    metrics: { r2: metrics.rSquared },
    epochs: 4,
    validation: noisy,
    earlyStopping: { patience: 4 },
    quiet: true,
    signal,
    ...options,
  });
  const variables = [...model.namedVariables().values(), ...optimizer.namedVariables(model).values()];
  return { history, variables: variables.map(values), nextDraw: randomNormal([]).item() };
}

describe.each([
  ['shuffled tensors', () => rows, { batchSize: 4 }],
  ['a dataset with a seed', () => Dataset.fromTensors(rows).shuffle({ seed: 5 }).batch(4), {}],
  ['a dataset without a seed', () => Dataset.fromTensors(rows).shuffle().batch(4), {}],
  ['tensors, in an async context', () => rows, { batchSize: 4, context: createContext({ mode: 'async' }) }],
  ['a generator that draws', () => noisy, {}],
])('on %s', (_, data, options) => {
  test('stopped within epochs, at the end of one, and while it catches up', async () => {
    const checkpoint = join(scratch(), 'run.safetensors');
    for (const [index, stopsAt] of [1, 5, 5, 6].entries()) {
      const part = train(data(), { ...options, checkpoint, stopsAt, seed: index === 0 ? 1 : 99 });
      await expect(part).rejects.toEqual(failure('CANCELLED', `after ${stopsAt} steps`));
    }
    expect(await train(data(), { ...options, checkpoint })).toEqual(await train(data(), { ...options, seed: 1 }));
  });
});

test('a finished run can be extended, is not repeated, and starts afresh when told to', async () => {
  const checkpoint = join(scratch(), 'run.safetensors');
  const whole = await train(noisy, { seed: 1 });
  await train(noisy, { seed: 1, checkpoint, epochs: 2 });
  expect(await train(noisy, { checkpoint })).toEqual(whole);
  expect(await train(noisy, { checkpoint })).toEqual(whole);
  expect(await train(noisy, { checkpoint, resume: false })).not.toEqual(whole);
});

test('a run whose data failed goes on from the last checkpointEvery', async () => {
  const checkpoint = join(scratch(), 'run.safetensors');
  function* failing(epoch) {
    yield* noisy();
    if (epoch === 1) throw new Error('The disk is gone.');
  }
  await expect(train(failing, { seed: 1, checkpoint, checkpointEvery: 5 })).rejects.toThrow('The disk is gone.');
  await expect(train(noisy, { checkpoint, stopsAt: 0 })).rejects.toEqual(failure('CANCELLED', 'after 5 steps'));
  expect(await train(noisy, { checkpoint })).toEqual(await train(noisy, { seed: 1 }));
});

test('Ctrl-C saves and ends the process, and another process finishes the run', async () => {
  const folder = scratch();
  const run = (name, interrupts) =>
    runScript(`
      import { Adam, Dense, Dropout, fit, meanSquaredError, randomNormal, Sequential, setSeed } from 'haft';
      setSeed(1);
      const model = new Sequential([new Dense(3, 8), new Dropout(0.3), new Dense(8, 1)]);
      async function* batches(epoch) {
        for (let i = 0; i < 5; i++) {
          if (${interrupts} && epoch === 1 && i === 1) {
            const heard = new Promise((resolve) => process.once('SIGINT', resolve));
            const alive = setInterval(() => {}, 1000);
            process.kill(process.pid, 'SIGINT');
            await heard;
            clearInterval(alive);
          }
          yield { x: randomNormal([4, 3]), y: randomNormal([4]) };
        }
      }
      const checkpoint = ${JSON.stringify(join(folder, name))};
      await fit(model, batches, { optimizer: new Adam(), loss: meanSquaredError, epochs: 3, checkpoint });
      console.log(process.listenerCount('SIGINT'), model.parameters().map((each) => each.dataSync()).join());
    `);
  const stopped = await run('broken', true).catch((error) => error);
  expect(stopped).toMatchObject({ signal: 'SIGINT', stderr: '' });
  expect(stopped.stdout).toMatch(/^epoch 1\/3 [ -~]*\nstopped after 7 steps, and saved in [^\n]*\n$/);

  const [resumed, unbroken] = await Promise.all([run('broken', false), run('whole', false)]);
  const lastLine = ({ stdout }) => stdout.trim().split('\n').at(-1);
  expect(resumed.stdout).toMatch(/^resuming from .* after 7 steps/);
  expect(lastLine(resumed)).toMatch(/^0 -?0\./);
  expect(lastLine(resumed)).toBe(lastLine(unbroken));
});

test("a replica resumes from rank 0's checkpoint with its own seed", async () => {
  const checkpoint = join(scratch(), 'run.safetensors');
  const copies = async (tensors) => tensors.map((x) => x.add(0));
  async function nextDraw(rank, options) {
    setSeed(rank);
    const optimizer = { optimizer: new AdamW(), rank, average: copies, broadcast: copies };
    await fit(new Dense(3, 1), noisy, { optimizer, loss: meanSquaredError, epochs: 2, quiet: true, ...options });
    return randomNormal([]).item();
  }
  await nextDraw(0, { checkpoint, epochs: 1 });
  expect(await nextDraw(1, { checkpoint })).toBe(await nextDraw(1, {}));
});
