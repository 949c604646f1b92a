import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createContext, loadSavedModel, memory, readNpy } from 'haft';
import { expect, onTestFinished, test, vi } from 'vitest';
import { settled } from '../../../packages/haft/test/support/settle.js';
import { expectClose } from '../../../packages/haft/test/support/values.js';
import { formatJson, parseJson, specialNumber } from '../src/json.js';
import { Predictor } from '../src/predictor.js';
import { createPredictionServer } from '../src/server.js';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const fixture = (name) => path(`../../../fixtures/models/made/${name}`);

/** The first of TensorFlow's recorded runs of a fixture, as nested lists. */
async function recorded(name, signature = 'serving_default') {
  const { runs } = JSON.parse(readFileSync(join(fixture(name), 'case.json'), 'utf8'));
  const run = runs.find((each) => each.signature === signature);
  const read = async (file) => {
    const where = join(fixture(name), file);
    return file.endsWith('.json') ? JSON.parse(readFileSync(where, 'utf8')).values : (await readNpy(where)).toArray();
  };
  const readAll = async (files) =>
    Object.fromEntries(await Promise.all(Object.entries(files).map(async ([key, file]) => [key, await read(file)])));
  return { inputs: await readAll(run.inputs), outputs: await readAll(run.outputs) };
}

async function serve(name, limits = {}) {
  const context = createContext({ mode: 'async' });
  const folder = join(fixture(name), 'model');
  const model = await loadSavedModel(folder, { context });
  const run = vi.spyOn(model, 'run');
  const predictor = new Predictor(model, context, { maxBatchSize: 32, maxWaiting: 64 });
  const server = createPredictionServer(predictor, {
    name: 'm',
    folder,
    maxBodyBytes: 1e5,
    maxRequests: 64,
    ...limits,
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    model.dispose();
  });
  const base = `http://127.0.0.1:${server.address().port}/v1/models/m`;
  async function post(body, signal?) {
    const text = typeof body === 'string' ? body : formatJson(body);
    const response = await fetch(`${base}:predict`, { method: 'POST', body: text, signal });
    return { status: response.status, ...parseJson(new Uint8Array(await response.arrayBuffer())) };
  }
  return { base, post, run };
}

const flat = (values) => [values].flat(Infinity);

test('rows and columns get TensorFlow’s answers, in TensorFlow Serving’s forms', async () => {
  const { post, base } = await serve('keras-mlp');
  const { inputs, outputs } = await recorded('keras-mlp');
  for (const instances of [inputs.features, inputs.features.map((features) => ({ features }))]) {
    const { predictions } = await post({ instances });
    expectClose(flat(predictions.map((row) => row.logits)), outputs.logits, 1e-4);
  }
  for (const body of [{ inputs }, { inputs: inputs.features, signature_name: 'serve' }]) {
    expectClose(flat((await post(body)).outputs.probabilities), outputs.probabilities, 1e-4);
  }
  expect((await (await fetch(base)).json()).model_version_status[0].state).toBe('AVAILABLE');
  expect((await fetch(`${base}:predict`)).status).toBe(405);
  expect((await fetch(`${base}x:predict`, { method: 'POST' })).status).toBe(404);
});

test('strings come as text or base64, and a model that pads its rows is not batched', async () => {
  const { post, run } = await serve('module-text-classifier');
  const { inputs, outputs } = await recorded('module-text-classifier');
  const encoded = inputs.text.map((text) => ({ b64: Buffer.from(text).toString('base64') }));
  const answers = await Promise.all([post({ inputs }), post({ inputs: encoded }), post({ instances: ['a'] })]);
  for (const answer of answers.slice(0, 2)) expect(flat(answer.outputs.tokens)).toEqual(flat(outputs.tokens));
  expect(answers[2].predictions[0].tokens).toEqual(['a']);
  expect(run).toHaveBeenCalledTimes(3);
});

test('NaN, infinities and 64-bit integers survive JSON', () => {
  const parsed = parseJson(
    Buffer.from('[NaN, -Infinity, 9007199254740993, "NaN \\" 12345678901234567", 0.12345678901234567]'),
  );
  const values = parsed.map((value) => specialNumber(value) ?? value);
  expect(values).toEqual([NaN, -Infinity, 9007199254740993n, 'NaN " 12345678901234567', 0.12345678901234566]);
  expect(formatJson(values.slice(0, 3))).toBe('[NaN,-Infinity,9007199254740993]');
});

test('concurrent requests share runs, and one that fails in the model fails alone', async () => {
  const { post, run } = await serve('keras-transformer');
  const { inputs, outputs } = await recorded('keras-transformer');
  const good = { tokens: inputs.tokens[0], mask: inputs.mask[0] };
  const bad = { ...good, tokens: good.tokens.map(() => 1e6) };
  const answers = await Promise.all(Array.from({ length: 24 }, (_, n) => post({ instances: [n === 9 ? bad : good] })));
  expect(answers.splice(9, 1)[0]).toMatchObject({ status: 400, error: expect.stringContaining('1000000') });
  for (const { predictions } of answers) expectClose(predictions[0].pooled, outputs.pooled[0], 1e-4);
  expect(Math.max(...run.mock.calls.map(([{ mask }]) => mask.shape[0]))).toBeGreaterThan(1);
});

test('bad input gets 400 with its cause, a large body 413, and nothing leaks', async () => {
  const { post } = await serve('keras-mlp');
  const row = new Array(13).fill(0);
  await post({ instances: [row] });
  const before = await settled(memory);
  const cases = [
    ['{"instances": [', 'not JSON'],
    ['null', 'either instances or inputs'],
    [{ instances: [row], inputs: [row] }, 'either instances or inputs'],
    [{ instances: [] }, 'not empty'],
    [{ instances: [row, [1]] }, 'differ in length'],
    [{ instances: [[1, 2]] }, 'float32[?, 13]'],
    [{ instances: [row.map(String)] }, 'string'],
    [{ instances: [row.map(() => null)] }, 'null'],
    [{ instances: [{ features: row }, { other: row }] }, 'same inputs'],
    ['{"inputs": {"__proto__": [1]}}', "no input '__proto__'"],
    [{ inputs: {} }, 'features'],
    [{ inputs: [row], signature_name: 'toString' }, 'serving_default'],
    [`{"inputs": ${'['.repeat(5000)}${']'.repeat(5000)}}`, 'deeper'],
  ];
  for (const [body, cause] of cases) {
    const answer = await post(body);
    expect(answer).toEqual({ status: 400, error: expect.stringContaining(cause) });
    expect(answer.error).not.toContain('fixtures');
  }
  expect((await post({ instances: new Array(5000).fill(row) })).status).toBe(413);
  expect(memory()).toEqual(before);
});

test('a body of unknown length is cut off at the limit', async () => {
  const { base } = await serve('keras-mlp');
  const request = httpRequest(`${base}:predict`, { method: 'POST' });
  for (let i = 0; i < 3; i++) request.write(' '.repeat(5e4));
  const [response] = await once(request, 'response');
  request.destroy();
  expect(response.statusCode).toBe(413);
});

test('overload gets 429, and a client that leaves cancels its run and frees its place', async () => {
  const { post, run } = await serve('module-control-flow', { maxRequests: 1 });
  const loop = (steps) => ({ inputs: { steps, x: [[1, 2, 3, 4]] } });
  const client = new AbortController();
  const endless = post(loop(2 ** 31 - 1), client.signal).catch((error) => error.name);
  while (run.mock.calls.length === 0) await setImmediate();
  expect((await post(loop(1))).status).toBe(429);
  client.abort();
  expect(await endless).toBe('AbortError');
  await expect(run.mock.results[0].value).rejects.toMatchObject({ code: 'CANCELLED' });
  expect((await post(loop(1))).status).toBe(200);
});

test('the program listens on loopback, answers, and stops on SIGTERM', async () => {
  const child = spawn(process.execPath, [path('../dist/main.js'), '--port', '0']);
  onTestFinished(() => child.kill('SIGKILL'));
  const [url] = String(await once(child.stdout, 'data')).match(/http:\/\/127\.0\.0\.1:\S+/);
  const [, body] = readFileSync(path('../README.md'), 'utf8').match(/curl -d '(.*)'/);
  const { predictions } = await (await fetch(url, { method: 'POST', body })).json();
  expectClose([predictions[0].probabilities.reduce((sum, p) => sum + p)], [1]);
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
});

test('a wrong option is one line on stderr', () => {
  const { stderr, status } = spawnSync(process.execPath, [path('../dist/main.js'), '--port', 'x'], {
    encoding: 'utf8',
  });
  expect([status, stderr]).toEqual([1, "--port takes a whole number of at least 0, not 'x'.\n"]);
});
