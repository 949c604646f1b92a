import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readNpy, tensor, writeNpz } from 'haft';
import { afterAll, describe, expect, test, vi } from 'vitest';

vi.setConfig({ testTimeout: 60_000 });

const BIN = fileURLToPath(new URL('../bin/haft.js', import.meta.url));
const MADE = fileURLToPath(new URL('../../../fixtures/models/made', import.meta.url));
const MLP = join(MADE, 'keras-mlp/model');
const folder = mkdtempSync(join(tmpdir(), 'haft-cli-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

function haft(...args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], { cwd: folder, encoding: 'utf8' });
  return { status, stdout, stderr };
}

function json(...args: string[]) {
  const { status, stdout, stderr } = haft(...args, '--json');
  expect([status, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

function file(name: string, text: string) {
  writeFileSync(join(folder, name), text);
  return name;
}

function expectError(status: number, message: string, ...args: string[]) {
  const result = haft(...args);
  expect(result).toEqual({ status, stdout: '', stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toMatch(/\bat .*\.js:\d+/);
}

/** A graph of placeholders, which gives back what it is fed. */
function echo(type: string, ...names: string[]) {
  const attrs = `attr { key: "dtype" value { type: ${type} } }`;
  return file('echo.pbtxt', names.map((name) => `node { name: "${name}" op: "Placeholder" ${attrs} }`).join('\n'));
}

function echoArgs(type: string, text: string) {
  return ['run', echo(type, 'x'), '--input', `x=${file('x.json', text)}`, '--output', 'x'];
}

describe('usage', () => {
  test('--help lists the commands and gives examples', () => {
    expect(haft('--help')).toMatchObject({ status: 0, stdout: expect.stringMatching(/inspect.*run.*doctor/s) });
    expect(haft('run', '--help').stdout).toContain('haft run ./model --input');
  });

  test.each([
    ['Usage: haft', []],
    ['Did you mean inspect?', ['inspct']],
    ["missing required argument 'path'", ['inspect']],
    ['Expected NAME=FILE', ['run', MLP, '--input', 'x.npy']],
    ['given twice', ['run', MLP, '--input', 'x=a', '--input', 'x=b']],
    ['Likely ones: ', ['run', join(MADE, 'graph-cnn-binary/model.pb')]],
  ])('exits with 2 and says %s', (message, args) => expectError(2, message, ...args));

  test('a closed pipe is quiet', async () => {
    const child = spawn(process.execPath, [BIN, 'inspect', MLP]);
    const errors: string[] = [];
    child.stdout.destroy();
    child.stderr.on('data', (chunk) => errors.push(String(chunk)));
    expect([await once(child, 'close'), errors]).toEqual([[0, null], []]);
  });
});

describe('inspect', () => {
  test('a SavedModel', () => {
    const { kind, signatures, ops, unsupportedOps } = json('inspect', MLP);
    expect([kind, unsupportedOps]).toEqual(['saved_model', []]);
    expect(Object.keys(signatures.serving_default.outputs)).toEqual(['logits', 'probabilities']);
    expect(ops.Softmax).toBeGreaterThan(0);
    expect(haft('inspect', MLP).stdout).toMatch(/input +features +float32\[\?, \d+\]/);
  });

  test('a GraphDef, with the ops as the file has them', () => {
    const { kind, inputs, ops, unsupportedOps } = json('inspect', join(MADE, 'graph-v1-control-flow/model.pb'));
    expect([kind, ops.LoopCond, unsupportedOps]).toEqual(['graph_def', 1, []]);
    expect(inputs['x:0']).toEqual({ dtype: 'float32', shape: [null, null, 3] });
  });

  test.each(['ckpt-v1-single', 'ckpt-v1-sharded', 'ckpt-v2-object', 'ckpt-v2-directory'])('%s', (name) => {
    const { path, tensors } = JSON.parse(readFileSync(join(MADE, name, 'case.json'), 'utf8'));
    expect(tensors).toMatchObject(json('inspect', join(MADE, name, path)).tensors);
  });

  test('NumPy files, whatever they are called', async () => {
    expect(json('inspect', join(MADE, 'graph-v1-nesting/run0/in_x_0.npy'))).toMatchObject({ kind: 'npy', shape: [3] });
    await writeNpz(join(folder, 'arrays'), { '\x1b[2J': tensor([[1, 2]]) });
    expect(haft('inspect', 'arrays').stdout).toContain('\\x1b[2J  float32[1, 2]');
  });

  test('says what is wrong with a path', () => {
    expectError(1, 'nowhere does not exist', 'inspect', 'nowhere');
    expectError(1, 'Keras', 'inspect', file('model.keras', 'PK'));
    expectError(1, 'notes.txt is not a GraphDef', 'inspect', file('notes.txt', 'Hello.'));
  });
});

describe('run', () => {
  test("writes TensorFlow's answers, with strings as JSON", async () => {
    const recorded = join(MADE, 'module-text-classifier/run0');
    const input = `text=${join(recorded, 'in_text.json')}`;
    expect(haft('run', join(recorded, '../model'), '--input', input, '--out', 'text/out').status).toBe(0);
    const out = join(folder, 'text/out');
    expect(readdirSync(out).sort()).toEqual(['ids.npy', 'label.json', 'scores.npy', 'tokens.json']);
    const tokens = [join(out, 'tokens.json'), join(recorded, 'out_tokens.json')];
    expect(JSON.parse(readFileSync(tokens[0], 'utf8'))).toEqual(JSON.parse(readFileSync(tokens[1], 'utf8')));
    const ids = await Promise.all([readNpy(join(out, 'ids.npy')), readNpy(join(recorded, 'out_ids.npy'))]);
    expect(ids[0].dataSync()).toEqual(ids[1].dataSync());
  });

  test('takes a signature, and prints', () => {
    const args = ['run', join(MADE, 'module-control-flow/model'), '--signature', 'collatz', '--output', 'peak'];
    expect(haft(...args, '--input', `start=${file('start.json', '27')}`).stdout).toMatch(/^peak: .*9232/s);
  });

  test.each([
    ['DT_INT64', '[9007199254740993, -1.0]', '"shape":[2],"values":[9007199254740993,-1]'],
    ['DT_FLOAT', '\ufeff{"shape": [2, 1], "values": [0.5, "NaN"]}', '"shape":[2,1],"values":[0.5,"NaN"]'],
    ['DT_BOOL', '[[true], [false]]', '"shape":[2,1],"values":[true,false]'],
    ['DT_STRING', '{"values": ["/w=="], "encoding": "base64"}', '"encoding":"base64","values":["/w=="]'],
  ])('reads %s from %s', (type, text, printed) => {
    expect(haft(...echoArgs(type, text), '--json').stdout).toContain(printed);
  });

  test.each([
    ['DT_FLOAT', '[[1, 2], [3]]', 'ragged'],
    ['DT_FLOAT', '[1, null]', 'null is not a value'],
    ['DT_FLOAT', '[1, NaN]', 'in quotes'],
    ['DT_FLOAT', '[1, 2', 'x.json: it is neither'],
    ['DT_FLOAT', '{"shape": [3], "values": [1]}', 'x.json: '],
    ['DT_INT64', '[9007199254740992.5]', 'not an integer'],
    ['DT_UINT8', '[256]', '256'],
  ])('refuses %s from %s', (type, text, message) => expectError(1, message, ...echoArgs(type, text)));

  test('keeps outputs in their folder, and apart', () => {
    const names = ['../up', 'a/b', 'A_b'];
    const args = names.flatMap((name) => ['--input', `${name}=${file('one.json', '1')}`, '--output', name]);
    expect(haft('run', echo('DT_FLOAT', ...names), ...args, '--out', 'names').status).toBe(0);
    expect(readdirSync(join(folder, 'names')).sort()).toEqual(['A_b-2.npy', '_._up.npy', 'a_b.npy']);
  });

  test('shows the signature when an input is wrong', () => {
    expectError(1, 'serving_default(features: float32', 'run', MLP, '--input', `x=${file('one.json', '1')}`);
    expectError(1, "no signature 'other'", 'run', MLP, '--signature', 'other');
  });
});

test('doctor tries each device', () => {
  const { devices, cpu } = json('doctor');
  expect(devices).toMatchObject([
    { name: 'cpu', works: true },
    { name: 'reference', works: true },
  ]);
  expect(cpu.threads).toBeGreaterThan(0);
  expect(haft('doctor').stdout).toMatch(/instruction set.*threads.*oneDNN +\d/s);
});

describe('haft export', () => {
  test('converts a SavedModel for the shapes given', () => {
    const { inputs, outputs } = json('inspect', MLP).signatures.serving_default;
    const [[name, { shape }]] = Object.entries(inputs);
    const args = ['export', MLP, '--stablehlo', '--shape', `${name}=7,${shape[1]}`];
    const { status, stdout } = haft(...args);
    expect([status, stdout]).toEqual([0, expect.stringContaining(`@main(%arg0: tensor<7x${shape[1]}xf32>`)]);
    expect(json(...args, '--out', 'mlp.mlir')).toEqual({
      arguments: [{ name, dtype: 'float32', shape: [7, shape[1]] }],
      results: Object.keys(outputs),
      file: 'mlp.mlir',
    });
    expect(readFileSync(join(folder, 'mlp.mlir'), 'utf8')).toBe(stdout);
    expectError(2, 'cannot be [7, 999]', ...args.with(-1, `${name}=7x999`));
  });

  test.each([
    ["'--stablehlo' not specified", []],
    ['StableHLO needs every size', ['--stablehlo']],
    ["There is no input 'nope'", ['--stablehlo', '--shape', 'nope=1']],
    ['Expected NAME=SIZES', ['--stablehlo', '--shape', 'x=-1,3']],
  ])('says: %s', (message, args) => expectError(2, message, 'export', MLP, ...args));

  test('says what to install if the backend is missing', () => {
    const root = join(folder, 'without-mlir');
    const source = join(BIN, '../..');
    for (const name of ['bin', 'dist', 'package.json'])
      cpSync(join(source, name), join(root, name), { recursive: true });
    mkdirSync(join(root, 'node_modules/@haft'), { recursive: true });
    for (const name of Object.keys(JSON.parse(readFileSync(join(source, 'package.json'), 'utf8')).dependencies)) {
      symlinkSync(join(source, 'node_modules', name), join(root, 'node_modules', name));
    }
    const args = [join(root, 'bin/haft.js'), 'export', MLP, '--stablehlo'];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
    expect([status, stderr]).toEqual([1, expect.stringContaining('npm install @haft/backend-mlir')]);
  });
});
