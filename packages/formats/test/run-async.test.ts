// `run` and loading, as the event loop and other callers see them.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { decodeLargeProto, decodeProto } from '@haft/formats/internal';
import { createContext, loadGraphDef, loadSavedModel, memory, ones, scope, tensor } from 'haft';
import { describe, expect, test } from 'vitest';
import { holdComputeThread } from '../../haft/test/support/queues.js';
import { settled } from '../../haft/test/support/settle.js';
import { expectClose } from '../../haft/test/support/values.js';
import { allFixtures, MADE } from './support/checkpoints.js';
import { expectMatch, readValues } from './support/models.js';

const fixtureNamed = (name) => allFixtures().find(({ folder }) => folder === join(MADE, name));
const load = (name, context) => loadSavedModel(join(MADE, name, 'model'), { context });

describe.each(['eager', 'async'])('a model in an %s context', (mode) => {
  const context = createContext({ mode });

  test('waits for a busy compute thread without blocking, and sees the weights of the moment of its call', async () => {
    using model = await load('keras-mlp', context);
    const features = ones([4096, 13], { context });
    const expected = await model.runSync({ features }).logits.slice([0, 0], [1, 5]).toArray();
    const release = holdComputeThread();
    let isDone = false;
    const running = model.run({ features }).finally(() => (isDone = true));
    features.dispose();
    model.variables['dense_3/bias'].assignAdd(ones([5], { context }));
    for (let turn = 0; turn < 10; turn++) await setImmediate();
    expect(isDone).toBe(false);
    release();
    const { logits } = await running;
    expect([logits.context === context, logits.status]).toEqual([true, 'ready']);
    expectClose(logits.slice([0, 0], [1, 5]), expected);
  });

  test.each(['keras-transformer', 'keras-lstm', 'module-control-flow'])(
    'answers overlapping first calls of %s',
    async (name) => {
      const fixture = fixtureNamed(name);
      using model = await load(name, context);
      const read = async ({ signature, inputs, outputs }) => ({
        signature,
        inputs: await readValues(fixture.folder, inputs),
        outputs: await readValues(fixture.folder, outputs),
      });
      const runs = await Promise.all([...fixture.runs, ...fixture.runs].map(read));
      const pending = runs.map(({ inputs, signature }) => model.run(inputs, { signature }));
      // In the middle of their compiling, too.
      const direct = model.runSync(runs[0].inputs, { signature: runs[0].signature });
      for (const [index, actual] of [...(await Promise.all(pending)), direct].entries()) {
        const { outputs } = runs[index % runs.length];
        for (const key of Object.keys(outputs)) expectMatch(key, actual[key], outputs[key], fixture);
      }
    },
  );

  test('stops a loop when aborted, finishes a call after it is disposed, and leaks nothing', async () => {
    const before = await settled(memory);
    await scope(async () => {
      const model = await load('module-control-flow', context);
      const run = (steps, signal?) =>
        model.run({ steps: tensor(steps, { dtype: 'int32' }), x: ones([1, 4]) }, { signal });
      const expected = await (await run(2)).y.toArray();
      const controller = new AbortController();
      const [endless, next] = [run(2 ** 31 - 1, controller.signal), run(2)];
      model.dispose();
      for (let turn = 0; turn < 10; turn++) await setImmediate();
      controller.abort('gone');
      await expect(endless).rejects.toMatchObject({ code: 'CANCELLED', cause: 'gone' });
      expect(await (await next).y.toArray()).toEqual(expected);
      await context.wait();
    });
    expect(memory()).toEqual(before);
  });

  test('lets timers fire between calls that finish at once', async () => {
    using model = await load('keras-mlp', context);
    using features = ones([1, 13]);
    await scope(async () => void (await model.run({ features })));
    let hasFired = false;
    setTimeout(() => (hasFired = true), 1);
    let calls = 0;
    for (; !hasFired && calls < 1e5; calls++) await scope(async () => void (await model.run({ features })));
    expect(hasFired).toBe(true);
  });
});

test('a graph that is disposed during its first run fails with FAILED_PRECONDITION or answers, and leaks nothing', async () => {
  const { folder, path, runs } = fixtureNamed('graph-cnn-binary');
  const before = await settled(memory);
  await scope(async () => {
    const graph = await loadGraphDef(join(folder, path));
    const running = graph.run(await readValues(folder, runs[0].inputs), Object.keys(runs[0].outputs));
    graph.dispose();
    expect(
      await running.then(
        () => 'OK',
        ({ code }) => code,
      ),
    ).toMatch(/^(OK|FAILED_PRECONDITION)$/);
  });
  expect(memory()).toEqual(before);
});

test('decoding a model in pieces gives what the library gives in one go', async () => {
  const bytes = readFileSync(join(MADE, 'keras-transformer/model/saved_model.pb'));
  expect(await decodeLargeProto('SavedModel', bytes, 'it')).toEqual(decodeProto('SavedModel', bytes, 'it'));
  await expect(decodeLargeProto('SavedModel', bytes.subarray(0, -9), 'it')).rejects.toMatchObject({
    code: 'DATA_LOSS',
  });
});
